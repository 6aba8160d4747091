import json

import pytest
import typer

from experiments.speed.rows import SEARCH
from tests import ROOT
from tools import against

# The names that the probe uses in version 0.3.0, around one loop whose rate tells how it was called.
RELEASED_SUITE = """
from types import SimpleNamespace as Stub

SUBJECTS = {"BANG!": ("bang", {})}
ON_TWO_CORES = {"two threads": "one thread"}

def rules_of(game):
    return Stub(state_type=Stub(DTYPE=Stub(itemsize=4072)))

def _loops_of(rules):
    return {"one thread": None, "two threads": None}

def rate_of(burst, seconds, one_core):
    return seconds * (1 if one_core else 2)
"""


def write_tree(folder, suite):
    package = folder / "experiments" / "bench"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "__init__.py").touch()
    (package / "suite.py").write_text(suite)
    return folder


def test_there_is_a_row_for_everything_that_the_benchmark_measures():
    stored = json.loads((ROOT / "docs/results/speed/bench.json").read_bytes())
    loops = [f"{game}: {row}" for game in stored["bytes"] for row in stored["rates"][game]]
    starts = [f"{game}: {row}" for game in stored["bytes"] for row in stored["starts"][game]]
    sizes = [f"{game}: bytes a game" for game in stored["bytes"]]
    rows = against.all_rows(loops, rounds=21, cold_rounds=3, seconds=0.2)
    assert {row.name for row in rows} == {*loops, *starts, *sizes, against.FIRST_USE}


@pytest.mark.parametrize(("unit", "ratio"), [("per second", "2.000"), ("seconds", "0.500")])
def test_a_ratio_is_below_one_when_ours_is_slower(unit, ratio):
    row = against.Row("row", unit, 2, None, None, ours=[100, 400], theirs=[100, 100])
    assert row.cells()[4] == ratio


def test_the_sides_take_turns_to_go_first_after_a_warm_up():
    calls = []

    def measure(side):
        calls.append(side)
        return len(calls)

    row = against.Row("row", "seconds", 2, measure, warm_up=measure)
    against.measure_interleaved([row], "ours", "theirs")
    assert calls == ["ours", "theirs", "ours", "theirs", "theirs", "ours"]
    assert row.ours == [3, 6]
    assert row.theirs == [4, 5]


def test_the_probe_runs_a_tree_with_the_released_layout(tmp_path):
    tree = write_tree(tmp_path / "tree", RELEASED_SUITE)
    with against.started(tree, str(tmp_path / "bytecode")) as side:
        assert side.loops == [f"BANG!: {SEARCH}", "BANG!: expert match", "BANG!: one thread", "BANG!: two threads"]
        assert side.state_bytes("BANG!") == 4072
        assert side.rate("BANG!: one thread", 5) == 5
        assert side.rate("BANG!: two threads", 5) == 10


def test_a_tree_whose_benchmark_fails_is_named(tmp_path):
    tree = write_tree(tmp_path / "broken", "raise SystemExit(1)")
    with pytest.raises(RuntimeError, match=r"failed in .*broken"), against.started(tree, str(tmp_path / "bytecode")):
        pass


def test_a_folder_that_is_no_work_tree_is_refused(tmp_path):
    with pytest.raises(typer.BadParameter, match="not a work tree"):
        against.main(tmp_path)
