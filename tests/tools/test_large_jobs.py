"""The scripts behind the docs' tables of time and memory."""

import subprocess

import pytest

from tools import large_jobs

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
