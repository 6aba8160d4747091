"""Other people's games: the example in `examples/kuhn`, and broken ones. Each is registered in a fresh interpreter."""

import os
import subprocess
import sys
import tomllib

import pytest

from tabletop.registry import ENTRY_POINT_GROUP
from tests import ROOT
from tests.processes import run_python

pytestmark = pytest.mark.slow

KUHN = ROOT / "examples/kuhn"
BROKEN_MODULES = {
    "exits": "raise SystemExit('no licence')",
    "unfinished": """
from dataclasses import replace
from kuhn_env import KUHN, Kuhn
from tabletop.core.ruleset import Ruleset
from tabletop.envs.aec import TableEnv

def spec_with(rules):
    class Env(TableEnv, ruleset=rules): ...
    return replace(KUHN, env=Env)

class Abstract(Ruleset):
    env_id = "abstract_v0"

class Forgetful(Kuhn):
    env_id = "forgetful_v0"
    def __init__(self): ...

class Misnamed(Kuhn):
    env_id = "misnamed_v0"

ABSTRACT = spec_with(Abstract)
FORGETFUL = spec_with(Forgetful)
MISNAMED = spec_with(Misnamed)
""",
}
BROKEN_GAMES = {  # the entry point's name: where it leads, and the cause that the error must name
    "absent_v0": ("no_such_module:GAME", "No module named 'no_such_module'"),
    "exits_v0": ("exits:GAME", "no licence"),
    "typo_v0": ("kuhn_env:KHUN", "no attribute 'KHUN'"),
    "function_v0": ("kuhn_env:env", "must be a GameSpec"),
    "other id!": ("kuhn_env:KUHN", "has the env id kuhn_v0"),
    "abstract_v0": ("unfinished:ABSTRACT", "snapshot"),
    "forgetful_v0": ("unfinished:FORGETFUL", "does not set players, options"),
    "misnamed_v0": ("unfinished:MISNAMED", "must have the name 'misnamed'"),
}


def register(folder, entry_points):
    """Write the metadata that installing a package would, and give the PYTHONPATH under which it is found."""
    metadata = folder / "other_games-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: other-games\nVersion: 1\n")
    lines = [f"{name} = {target}" for name, target in entry_points.items()]
    (metadata / "entry_points.txt").write_text("\n".join([f"[{ENTRY_POINT_GROUP}]", *lines]))
    return os.pathsep.join(map(str, [ROOT, KUHN, folder]))


def kuhn_entry_points():
    project = tomllib.loads((KUHN / "pyproject.toml").read_text())["project"]
    return project["entry-points"][ENTRY_POINT_GROUP]


@pytest.fixture
def with_broken_games(tmp_path):
    for name, source in BROKEN_MODULES.items():
        (tmp_path / f"{name}.py").write_text(source)
    broken = {name: target for name, (target, _) in BROKEN_GAMES.items()}
    return register(tmp_path, kuhn_entry_points() | broken | {"million_v0": "no_such_module:IMPOSTOR"})


def test_the_examples_own_tests_pass(tmp_path):
    environment = os.environ | {"PYTHONPATH": register(tmp_path, kuhn_entry_points())}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", KUHN / "tests", ROOT / "tests/kuhn_checks.py"]
    result = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_fused_network_stays_inside_a_short_observation():
    code = """
import numpy as np
from agents.network.fused import scatter
from agents.network.packing import Work, routes_to

(work,) = Work.array()
scatter(np.array([0, 2, 0, 3], np.uint8), routes_to({0: {row: row for row in range(4)}}, np.ones(4)), work)
print(list(work.rows[: work.ends[0]]), list(work.values[: work.ends[0]]))
"""
    # Compiled code would read past the array's start unnoticed. Plain Python gives a wrong answer there.
    assert run_python(code, NUMBA_DISABLE_JIT="1").strip() == "[1, 3] [2.0, 3.0]"


def test_a_broken_game_names_its_cause(with_broken_games):
    code = f"""
import pytest
from tabletop.registry import game_spec
for name, (target, cause) in {BROKEN_GAMES!r}.items():
    with pytest.raises(ValueError) as error:
        game_spec(name)
    assert target in str(error.value), error.value
    assert cause in str(error.value), error.value
"""
    run_python(code, PYTHONPATH=with_broken_games)


def test_broken_games_stop_no_other(with_broken_games):
    code = """
import importlib.util, sys
import pytest
with pytest.warns(UserWarning, match="IMPOSTOR is ignored"):
    import agents, experiments
from tabletop.registry import working_games

with pytest.warns(UserWarning, match="no licence"):
    assert working_games() == ["bang", "kuhn", "million"]
assert len(experiments.match("kuhn", games=5)) == 15
with pytest.raises(ValueError, match="Did you mean 'heuristic'"):
    experiments.match("kuhn", table="heuristik")
if importlib.util.find_spec("pyspiel"):
    import agents.open_spiel, pyspiel
    assert pyspiel.load_game("python_kuhn").max_utility() == 4

from experiments.cli import main
sys.argv = ["renegade", "--help"]
main()
"""
    assert "exploit" in run_python(code, PYTHONPATH=with_broken_games)
