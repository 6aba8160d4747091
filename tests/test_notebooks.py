import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

FOLDER = Path(__file__).parent.parent / "notebooks"
every_notebook = pytest.mark.parametrize(
    "name", ["quick_start", "win_rates_by_role", "renegade_survival", "negotiation", "own_questions"]
)


def pictures(notebook):
    return [
        output for cell in notebook.cells for output in cell.get("outputs", []) if "image/png" in output.get("data", {})
    ]


@every_notebook
def test_a_notebook_runs_at_a_small_size_and_was_saved_with_its_figures(name, tmp_path):
    if name == "quick_start":
        pytest.importorskip("sb3_contrib")
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
    saved = len(pictures(notebook))
    (sizes,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    sizes.source = re.sub(r"= [\d_]+", "= 100", sizes.source)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert len(pictures(notebook)) == saved > 0


@every_notebook
def test_a_notebook_holds_no_warning_or_path_of_the_machine_that_ran_it(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        assert output.get("name") != "stderr"
        assert not re.search(
            r"(^|[\s'\"(])/\w+/", output.get("text", "") + output.get("data", {}).get("text/plain", "")
        )
