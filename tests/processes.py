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
