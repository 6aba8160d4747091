import gc
import os
import shlex
import shutil
import sys
from typing import NamedTuple

import pytest

from experiments import cli
from tabletop.jit.cache import cache_folder

# Tests run side by side, and torch's threads would spin while they wait for a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Numba and torch hold millions of objects, which the collector would otherwise walk through again and again.
gc.set_threshold(50_000)

_QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class CommandResult(NamedTuple):
    code: int
    printed: str
    errors: str


@pytest.fixture
def renegade(monkeypatch, capsys, tmp_path):
    """A function that runs a command line in a temporary folder, and returns its `CommandResult`."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["renegade", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        captured = capsys.readouterr()
        return CommandResult(stop.value.code, captured.out, captured.err)

    return run


@pytest.fixture
def local_ray(tmp_path):
    """The environment for a process that starts or joins Ray."""
    # Even with usage statistics off, Ray asks cloud metadata addresses where it runs, unless it finds this file.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(tmp_path),
        "RENEGADE_CACHE_DIR": str(cache_folder()),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to the loopback address
    }


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium under Playwright, or else Playwright's own. Tests open local pages in it."""
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        program = shutil.which("chromium") or shutil.which(driver.chromium.executable_path)
        if program is None:
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        # Playwright would switch off a limit that users' browsers have, on how often a page may change its address.
        unwanted = ["--disable-ipc-flooding-protection"]
        chromium = driver.chromium.launch(executable_path=program, args=_QUIET_BROWSER, ignore_default_args=unwanted)
        yield chromium
        chromium.close()
