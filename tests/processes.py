import os
import subprocess
import sys

from tests import ROOT


def run_python(code, **environment):
    """Run code in a fresh interpreter, and give what it printed."""
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def generate_study(file):
    """Write the export of a study with two simulated participants. It needs an event loop of its own."""
    command = [sys.executable, "-m", "tools.generated_study", file, "--participants", "2"]
    subprocess.run(command, cwd=ROOT, check=True)
