"""BANG!, as the registry finds it."""

from dataclasses import replace

from agents.heuristics.bang import HEURISTICS
from agents.heuristics.bang.readings import read_roles, role_of
from agents.pools.bang import TEST, VALIDATION
from bang_env import bang_v0, bang_v1, chance, facts
from bang_env.display import text
from bang_env.display.narrator import BangNarrator
from bang_env.invariants import INVARIANTS
from bang_env.options import random_options
from tabletop.registry import GameSpec, RoleReadings

BANG_V1 = GameSpec(
    env=bang_v1.raw_env,
    heuristics=HEURISTICS,
    readings=RoleReadings(read_roles, role_of),
    wording=text,
    narrator=BangNarrator,
    facts=facts,
    chance=chance,
    invariants=INVARIANTS,
    random_options=random_options,
    pool_scripts={"test": TEST, "validation": VALIDATION},
)
BANG_V0 = replace(BANG_V1, env=bang_v0.raw_env)
