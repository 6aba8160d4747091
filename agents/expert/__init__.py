"""The league-trained policies. Beside each is the settings file that made it."""

from contextlib import suppress
from pathlib import Path

from agents.pretrained import fitting_file
from tabletop.core.ruleset import Ruleset

FOLDER = Path(__file__).parent
RUNS = {"expert": 1, "expert:2": 2, "expert:3": 3, "expert:4": 4, "expert:5": 5, "expert:6": 6}
"""Independent runs. Millions has the first three, and the Walking Dead's expansion and Walker mode the first alone."""
SEARCH = "expert:search"


def expert_file(name: str, rules: Ruleset) -> Path:
    """Return the file of one of the `RUNS` that fits these rules."""
    files = sorted(FOLDER.glob(f"{rules.name}*-run{RUNS[name]}.safetensors"))
    advice = "" if RUNS[name] == 1 else "The first run, expert, plays every edition. "
    return fitting_file(files, rules, name, advice)


def runs_for(rules: Ruleset) -> list[str]:
    """The names of the runs that can play these rules."""
    names = []
    for name in RUNS:
        with suppress(ValueError):
            expert_file(name, rules)
            names.append(name)
    return names


def usual_opponent(rules: Ruleset) -> str:
    """The name of the agent that people meet by default."""
    try:
        expert_file("expert", rules)
    except ValueError:  # a user has added a card or a game
        return "heuristic"
    return "expert"
