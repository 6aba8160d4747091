"""The notebooks run, and were saved clean."""

import re

import pytest

from tests import ROOT

pytestmark = pytest.mark.slow

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

FOLDER = ROOT / "notebooks"
ABSOLUTE_PATH = r"(^|[\s'\"(])/\w+/"
every_notebook = pytest.mark.parametrize(
    "name", ["tutorial", "win_rates_by_role", "renegade_survival", "negotiation", "own_questions", "people"]
)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return [output for output in outputs_of(notebook) if "image/png" in output.get("data", {})]


@every_notebook
def test_a_notebook_runs_at_a_small_size_and_was_saved_with_its_figures(name, tmp_path, monkeypatch):
    if name == "tutorial":
        pytest.importorskip("sb3_contrib")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))  # for `tools`, which is not installed
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    saved = len(pictures(notebook))
    assert saved > 0
    (sizes,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    sizes.source = re.sub(r"= [\d_]+", "= 100", sizes.source)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert len(pictures(notebook)) == saved


@every_notebook
def test_a_notebook_holds_no_warning_or_path_of_the_machine_that_ran_it(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    for output in outputs_of(notebook):
        assert output.get("name") != "stderr"
        printed = output.get("text", "")
        shown = output.get("data", {}).get("text/plain", "")
        assert not re.search(ABSOLUTE_PATH, printed + shown)
