"""The scripts behind the docs' tables of time, memory and short trials."""

import json
import subprocess

import pytest
import typer

from experiments.dev import short_trials
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.speed import large_jobs, learning

pytestmark = pytest.mark.slow


def number_in(cell):
    return float(cell.split()[0].replace(",", ""))


def test_a_commands_memory_and_output_are_measured():
    _, memory, on_disk = large_jobs.cost_of("match", "bang", "--table", "random", "--games", 30_000, "--out", "a.csv")
    assert number_in(memory) > 50
    assert number_in(on_disk) >= 1


def test_a_command_that_fails_has_no_cost():
    with pytest.raises(subprocess.CalledProcessError):
        large_jobs.cost_of("match", "chess")


def test_runs_are_set_against_the_first_and_their_time_is_split(tmp_path):
    small = {"seat_width": 16, "width": 32, "games_at_once": 32, "minibatch": 256, "evaluation_games": 0}
    runs = [tmp_path / "short", tmp_path / "long"]
    for run, steps in zip(runs, (4000, 12_000), strict=True):
        train(Settings("bang_v0", {"players": 5}, steps=steps, **small), run)
    short, long = map(learning.progress_of, runs)

    rows = learning.strength_rows(runs, games=300)
    assert [(row[0], row[2]) for row in rows] == [("short", "1.00"), ("long", f"{long.seconds / short.seconds:.2f}")]
    assert all(number_in(row[3]) < 0 for row in rows)  # both are far weaker than `pretrained`

    *parts, whole = (number_in(row[2]) for row in learning.part_rows(runs))
    assert whole == pytest.approx(1e6 * (short.seconds + long.seconds) / (short.steps + long.steps), abs=0.1)
    assert min(parts) > 0
    assert parts[1] == pytest.approx(
        1e6 * (short.pass_seconds + long.pass_seconds) / (short.steps + long.steps), abs=0.1
    )


def test_a_folder_that_is_no_run_is_refused(tmp_path):
    with pytest.raises(typer.BadParameter, match="holds no run"):
        learning.main(tmp_path, [tmp_path])


def test_a_mistyped_trial_is_refused_before_any_is_run(tmp_path):
    with pytest.raises(typer.BadParameter, match="Unknown trial 'recurence'"):
        short_trials.main(tmp_path, ["sb3_network", "recurence"])
    assert not list(tmp_path.iterdir())


def test_a_trial_gives_each_seeds_gain_and_the_difference_from_the_first_way(tmp_path):
    def fixed_gain(gain, seed, run):
        return gain + seed, {"folder": f"{run.parent.name}{run.name[-1]}"}

    short_trials.run_trial(fixed_gain, {"usual": 1.0, "other": 4.0}, tmp_path)
    table = json.loads((tmp_path / "table.json").read_text())
    assert table["headings"] == ["fixed gain", "gain of each seed", "minus usual, with its 95% interval", "folder"]
    assert table["rows"] == [
        ["usual", "+1.0, +2.0, +3.0", "", "usual0, usual1, usual2"],
        ["other", "+4.0, +5.0, +6.0", "+3.0 (+0.7 to +5.3)", "other0, other1, other2"],  # 3 ± 2.776 * sqrt(2 / 3)
    ]
