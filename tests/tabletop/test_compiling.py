"""The cache of compiled code, and the modes in which the kernels run."""

import gc
import importlib
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numba import literal_unroll
from numba.core import types
from numba.core.errors import TypingError

import experiments
from bang_env.cards import FACTS, Kind
from tabletop.jit.interrupts import interrupts_held
from tabletop.jit.kernels import kernel, shared_kernel
from tests.playthroughs import OUR_GAMES, variants_of
from tests.processes import run_python

pytestmark = pytest.mark.slow

CALLER = """
from tabletop.jit.kernels import kernel
from toy.callee import bonus

@kernel
def total(number: int) -> int:
    return bonus(number) * 10
"""
CALLEE = """
from pathlib import Path
from tabletop.jit.kernels import kernel

EXTRA = int(Path(__file__).with_name("cards.csv").read_text())

@kernel
def bonus(number: int) -> int:
    return number + EXTRA + 1
"""


class Call(NamedTuple):
    result: int
    compiled: bool


@pytest.fixture(params=["kernel", "shared_kernel"])
def toy(tmp_path, request):
    """The folder of a package with two kernels, of which the callee is linked in or shared."""
    package = tmp_path / "toy"
    package.mkdir()
    callee = CALLEE.replace("import kernel", f"import {request.param} as kernel")
    for name, text in {"__init__.py": "", "caller.py": CALLER, "callee.py": callee, "cards.csv": "0"}.items():
        (package / name).write_text(text)
    return package


@pytest.fixture
def call(toy, tmp_path):
    """A function that calls the toy's kernel in a fresh process."""

    def call(cache=tmp_path / "cache", before=""):
        code = f"from toy.caller import total\n{before}\nprint(total(1))"
        environment = os.environ | {"RENEGADE_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return Call(int(done.stdout), compiled="compiling" in done.stderr)

    return call


def edit_callee(toy):
    file = toy / "callee.py"
    file.write_text(file.read_text().replace("+ 1", "+ 2"))


def test_the_cache_follows_edits_to_a_callee_and_to_card_data(toy, call):
    assert call() == Call(20, compiled=True)
    assert call() == Call(20, compiled=False)
    edit_callee(toy)
    assert call() == Call(30, compiled=True)
    (toy / "cards.csv").write_text("5")
    assert call() == Call(80, compiled=True)
    assert call() == Call(80, compiled=False)


def test_the_cache_follows_a_relative_import(toy, call):
    (toy / "caller.py").write_text(CALLER.replace("from toy.callee", "from .callee"))
    assert call() == Call(20, compiled=True)
    edit_callee(toy)
    assert call() == Call(30, compiled=True)


@pytest.mark.parametrize("start", ["def early():\n    pass\n", 'TEXT = """import this\n\ndef """\n'])
def test_the_cache_follows_an_import_that_is_not_at_the_top(toy, call, start):
    (toy / "caller.py").write_text(f"{start}{CALLER}\n{start}")
    assert call() == Call(20, compiled=True)
    edit_callee(toy)
    assert call() == Call(30, compiled=True)


def test_an_edit_after_import_does_not_poison_the_cache(call):
    assert call(before="open('toy/cards.csv', 'w').write('5')") == Call(20, compiled=True)
    assert call() == Call(70, compiled=True)


def test_a_damaged_or_unwritable_cache_only_costs_a_compile(call, tmp_path):
    call()
    file = min((tmp_path / "cache").rglob("*.kernel"), key=os.path.getmtime)  # the callee's, if it is shared
    file.write_bytes(file.read_bytes()[:100])
    assert call() == Call(20, compiled=True)
    assert call() == Call(20, compiled=False)
    whole = file.read_bytes()
    for place in (40, len(whole) // 3, len(whole) // 2):  # machine code with one wrong bit may still load, and run
        damaged = bytearray(whole)
        damaged[place] ^= 1
        file.write_bytes(damaged)
        assert call() == Call(20, compiled=True)
    assert call(cache=file / "not a folder") == Call(20, compiled=True)


@pytest.mark.parametrize("toy", ["shared_kernel"], indirect=True)
def test_a_cached_caller_finds_a_shared_kernel_that_another_process_compiled(call, tmp_path):
    call(before="from toy.callee import bonus; bonus(1); print(0); raise SystemExit")
    (shared_file,) = (tmp_path / "cache").rglob("*.kernel")
    written = shared_file.stat().st_mtime_ns

    assert call() == Call(20, compiled=True)
    assert shared_file.stat().st_mtime_ns == written
    assert call() == Call(20, compiled=False)

    shared_file.unlink()
    other_work_first = "import numba; numba.njit(lambda: 1)()"  # it moves Numba's counters on
    assert call(before=other_work_first) == Call(20, compiled=True)
    assert call() == Call(20, compiled=False)


def _caller_of_shared(extra):
    @shared_kernel
    def add(number):
        if number < 0:
            raise ValueError("negative")
        return number + extra

    return kernel(lambda number: add(number) * 10)


def test_shared_kernels_of_one_name_do_not_stand_in_for_each_other():
    assert [_caller_of_shared(extra)(1) for extra in (1, 2, 3)] == [20, 30, 40]


def test_kernels_of_one_name_in_one_file_do_not_stand_in_for_each_other():
    first, second = kernel(lambda number: number + 1), kernel(lambda number: number + 2)
    assert kernel(lambda number: (first(number), second(number)))(0) == (1, 2)
    assert [first(0), second(0)] == [1, 2]


def _caller_with_default(factor):
    @kernel
    def times(number, factor=factor):
        return number * factor

    return kernel(lambda number: times(number))


def test_kernels_that_differ_in_a_default_do_not_stand_in_for_each_other():
    assert [_caller_with_default(factor)(10) for factor in (2, 3)] == [20, 30]


USERS_NUMBA = """
import numba
from toy.caller import total

@numba.extending.register_jitable
def helper(number):
    return total(number)

@numba.njit(cache=True)
def mine(number):
    return helper(number) + total(number)
"""


@pytest.mark.parametrize("caller", ["kernel", "shared_kernel"])
def test_a_users_own_numba_code_can_call_kernels_that_call_others(toy, call, caller):
    (toy / "caller.py").write_text(CALLER.replace("import kernel", f"import {caller} as kernel"))
    (toy / "mine.py").write_text(USERS_NUMBA)
    call()
    for _ in range(2):  # the second time, Numba's own cache has the code
        assert call(before="from toy.mine import mine as total").result == 40
    from_a_kernel = "from toy.mine import helper; from toy.caller import kernel; total = kernel(lambda x: helper(x))"
    assert call(before=from_a_kernel).result == 20


def test_ctrl_c_waits_for_the_end_of_one_kernels_compilation():
    reached = []

    def compile_two():
        with interrupts_held():
            signal.raise_signal(signal.SIGINT)
            reached.append("first")
            with interrupts_held():
                reached.append("second")

    with pytest.raises(KeyboardInterrupt):
        compile_two()
    assert reached == ["first"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_error_in_a_shared_kernel_reaches_python():
    with pytest.raises(ValueError, match="negative"):
        _caller_of_shared(1)(-1)


def test_kernels_may_use_inner_functions_and_unrolled_loops():
    @kernel
    def doubled_sum(numbers):
        def double(number):
            return 2 * number

        total = 0.0
        for number in literal_unroll(numbers):
            total += double(number)
        return total

    assert doubled_sum((1, 2.5)) == 7


def test_compiling_leaves_numba_and_the_garbage_collector_as_they_were():
    with pytest.raises(TypingError):
        kernel(lambda number: number.no_such_field)(1)
    assert gc.isenabled()
    assert types.BaseFunction.get_call_type.__module__ == "numba.core.types.functions"


def test_tables_that_kernels_read_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        FACTS["amount"][Kind.BEER] = 2
    for game in OUR_GAMES:
        experiments.match(game, games=1)
        importlib.import_module(f"{game}_env.invariants")
    ours = [
        module for name, module in sys.modules.items() if re.match(r"(tabletop|agents|bang_env|million_env)\.", name)
    ]
    tables = {name: each for module in ours for name, each in vars(module).items() if isinstance(each, np.ndarray)}
    assert {"FACTS", "CARDS", "LIFE", "MEANINGS", "ROLE_BALANCE"} <= tables.keys()
    assert [name for name, table in tables.items() if table.size and table.flags.writeable] == []


def test_processes_that_start_together_on_a_cold_cache_all_get_right_results(tmp_path):
    code = """
from tests.playthroughs import is_unchanged, variants_of
variant = variants_of("million")[0]
print(is_unchanged(variant))
"""
    cold = {"RENEGADE_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "1"}  # the race is for the files, however optimised
    with ThreadPoolExecutor(3) as pool:
        printed = list(pool.map(lambda _: run_python(code, **cold), range(3)))
    assert printed == ["True\n"] * 3
    assert run_python(code, **cold) == "True\n"  # from the files that they left


MATCHES = """
import json, experiments
from tests.playthroughs import variants_of
print(json.dumps([
    experiments.match({game!r}, table=table, games={games}, seed=1, **variant.options).rows()
    for variant in variants_of({game!r}) for table in ("heuristic", "random")
]))
"""


def matches(game, games):
    rows = [
        experiments.match(game, table=table, games=games, seed=1, **variant.options).rows()
        for variant in variants_of(game)
        for table in ("heuristic", "random")
    ]
    return json.loads(json.dumps(rows))


@pytest.mark.parametrize("game", OUR_GAMES)
def test_interpreted_mode_plays_the_same_games(game):
    playthroughs = f"""
from tests.playthroughs import is_unchanged, variants_of
for variant in variants_of({game!r}):
    assert is_unchanged(variant), variant.name
    variant.new_game(0).resample(1, 1)
"""
    printed = run_python(playthroughs + MATCHES.format(game=game, games=1), NUMBA_DISABLE_JIT="1")
    assert json.loads(printed) == matches(game, 1)


@pytest.mark.parametrize("game", OUR_GAMES)
def test_no_bound_is_crossed(game):
    observations = f"""
import numpy as np, pytest
from tabletop.core.engine import write_mask
from tests.playthroughs import variants_of
for variant in variants_of({game!r}):
    for encoder in ("history", "oracle"):
        batch = variant.batch(64, seed=0, encoder=encoder)
        for step in range(600):
            batch.step(batch.sample())
            batch.game(step % 64).resample(step % 4, step)
game = variant.new_game(0)
with pytest.raises(IndexError):  # the checks are really on
    write_mask(game.states[0], game.current_seat, np.zeros(0, np.int8))
"""
    printed = run_python(observations + MATCHES.format(game=game, games=300), NUMBA_BOUNDSCHECK="1", NUMBA_OPT="1")
    assert json.loads(printed) == matches(game, 300)
