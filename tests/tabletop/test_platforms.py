"""File systems without locks, and systems that are not Unix."""

import ast
import errno
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tabletop.inputs.files import replacing, sole_writer
from tests import ROOT

UNIX_MODULES = {"fcntl", "resource", "termios", "tty", "pty", "pwd", "grp", "posix", "readline", "curses", "syslog"}
UNIX_NAMES = re.compile(
    r"os\.(sched_\w+|fork|register_at_fork|killpg|setsid|get(e?uid|pgid|loadavg)|uname|nice|sysconf|mkfifo|O_NOFOLLOW)"
    r"|signal\.(SIG(HUP|KILL|ALRM|USR\d|PIPE|QUIT|CHLD|WINCH)|alarm|setitimer|pthread_\w+)"
)
CRASH = """
import errno, fcntl, os, pathlib, sys
from tabletop.inputs.files import sole_writer
def flock(*_):
    raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = flock
with sole_writer(pathlib.Path(sys.argv[1])):
    os._exit(9)
"""


def refuse_locks(monkeypatch, number):
    def flock(*_):
        raise OSError(number, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)


def write(path, text):
    with replacing(path) as scratch:
        scratch.write_text(text)


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_without_flock_there_is_still_one_writer(tmp_path, monkeypatch, number):
    refuse_locks(monkeypatch, number)
    path = tmp_path / "rows"
    with sole_writer(path), ThreadPoolExecutor(1) as other:
        write(path, "first")
        with pytest.raises(ValueError, match=r"Another run is writing .* has crashed, delete .*\.lock"):
            other.submit(write, path, "second").result()
    assert path.read_text() == "first"
    write(path, "third")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_without_flock_a_crash_on_this_machine_leaves_no_lock(tmp_path, monkeypatch):
    refuse_locks(monkeypatch, errno.ENOLCK)
    path = tmp_path / "rows"
    assert subprocess.run([sys.executable, "-c", CRASH, path], cwd=ROOT).returncode == 9
    write(path, "after the crash")
    assert list(tmp_path.iterdir()) == [path]


def unix_only_uses(source):
    """The Unix modules that a module imports, and the Unix names that it uses without asking `hasattr`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from UNIX_MODULES.intersection(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module in UNIX_MODULES:
            yield node.module
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            name = f"{node.value.id}.{node.attr}"
            if UNIX_NAMES.fullmatch(name) and f'hasattr({node.value.id}, "{node.attr}")' not in source:
                yield name


def test_nothing_that_users_run_needs_unix():
    assert list(unix_only_uses("import resource\nos.fork()")) == ["resource", "os.fork"]
    for folder in ("tabletop", "bang_env", "million_env", "agents", "experiments", "examples"):
        for file in (ROOT / folder).rglob("*.py"):
            assert not list(unix_only_uses(file.read_text(encoding="utf-8"))), file
