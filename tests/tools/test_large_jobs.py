import subprocess

import pytest

from tools import large_jobs

pytestmark = pytest.mark.slow


def test_a_commands_memory_and_output_are_measured():
    cost = large_jobs.cost_of("match", "bang", "--table", "random", "--games", 30_000, "--out", "a.csv")
    assert cost.peak_bytes > 50e6
    assert cost.written_bytes >= 1e6


def test_a_megabyte_is_a_million_bytes():
    cost = large_jobs.Cost(seconds=1, peak_bytes=500_000_000, written_bytes=100_000_000)
    assert cost.cells() == ["1 s", "500 MB", "100 MB"]


def test_a_command_that_fails_has_no_cost():
    with pytest.raises(subprocess.CalledProcessError):
        large_jobs.cost_of("match", "chess")
