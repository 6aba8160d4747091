"""Every module, name and parameter of the first release. `released_names.json` was listed from its source."""

import importlib
import inspect
import json
import pickle
import shutil
import subprocess
import sys
from operator import attrgetter

import pytest

from tabletop.compat import MODULES
from tests import ROOT, SAMPLES
from tests.contract import run_python

RELEASED = json.loads((SAMPLES / "released_names.json").read_text())
MERGED_AWAY = {"difference_of"}
# Undocumented helpers whose parameters have changed, or taken the field's names.
OTHER_PARAMETERS = {
    *("draw", "mirror", "copy_of", "perform", "push", "note", "note_card", "read_roles", "sample", "advantages"),
    *("Learner.update", "Optimiser.step", "BrokenInvariant.__init__", "describe", "play_part"),
}


@pytest.mark.parametrize("path", RELEASED)
def test_an_old_path_has_its_names(path):
    module = importlib.import_module(path)
    assert module.__name__ == MODULES.get(path, path)
    for entry in filter(None, RELEASED[path].split("; ")):
        name, _, parameters = entry.removesuffix(")").partition("(")
        if name in MERGED_AWAY:
            continue
        found = attrgetter(name)(module)
        if parameters and name not in OTHER_PARAMETERS and not isinstance(found, property):
            wanted = ["scratch" if each == "mind" else each for each in parameters.split()]
            present = inspect.signature(getattr(found, "py_func", found)).parameters
            assert [each for each in present if each in wanted] == wanted, name


@pytest.mark.slow
def test_old_paths_work_as_the_first_import_and_as_attributes():
    code = (
        "from experiments.stats import wilson; import tabletop, agents; print(tabletop.game.Game, agents.policy.FORMAT)"
    )
    assert run_python(code) == "<class 'tabletop.sim.game.Game'> renegade-policy\n"
    assert pickle.loads(b"ctabletop.moves\nMove\n.").__module__ == "tabletop.core.moves"
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("tabletop.nothing")


@pytest.mark.slow
def test_a_users_plain_folder_named_agents_can_be_imported_beside_an_env(tmp_path):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents/mine.py").write_text("NAME = 'mine'")
    path = f"[{str(tmp_path)!r}, *(each for each in sys.path if each and each != {str(ROOT)!r})]"
    assert run_python(f"import sys, bang_env; sys.path = {path}; from agents.mine import NAME; print(NAME)") == "mine\n"


@pytest.mark.slow
def test_an_old_path_runs_as_a_script(tmp_path):
    page = tmp_path / "bang.md"
    current = (ROOT / "docs/bang.md").read_text(encoding="utf-8")
    page.write_text(current.replace("| `wounds` |", "| `stale` |"), encoding="utf-8")
    shutil.copytree(ROOT / "docs/results", tmp_path / "results")
    subprocess.run([sys.executable, "-m", "experiments.doc_tables", tmp_path], check=True)
    assert page.read_text(encoding="utf-8") == current
