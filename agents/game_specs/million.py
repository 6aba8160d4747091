"""Millions of Dollars, as the registry finds it."""

from agents.heuristics.million import HEURISTICS
from agents.heuristics.million.readings import read_roles, role_of
from agents.pools.million import TEST, VALIDATION
from agents.scripted.million.choices import population
from million_env import chance, facts, million_v0
from million_env.display import text
from million_env.display.narrator import MillionNarrator
from million_env.invariants import INVARIANTS
from million_env.options import random_options
from tabletop.registry import GameSpec, RoleReadings

MILLION_V0 = GameSpec(
    env=million_v0.raw_env,
    heuristics=HEURISTICS,
    readings=RoleReadings(read_roles, role_of),
    wording=text,
    narrator=MillionNarrator,
    facts=facts,
    chance=chance,
    invariants=INVARIANTS,
    random_options=random_options,
    pool_scripts={"test": TEST, "validation": VALIDATION},
    # A move's gain depends on how the others choose, which rollouts can only guess. So trust the policy more.
    search_tuning={"prior_slope": 0.08, "prior_spread": 0.04, "least_prob": 0.01, "price": 8.0},
    scripted_population=population,
)
