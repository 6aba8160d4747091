"""Seeded malformed input at the Python edge: a short `ValueError`, or else a game that plays to a sound end.

`RENEGADE_FUZZ_TRIALS` sets how many of each kind are tried.
"""

import copy
import importlib
import json
import linecache
import os
import random
import traceback

import numpy as np
import pytest

from experiments.soak import checker_of, random_options
from tabletop.inputs.limits import MAX_MESSAGE
from tests import OUR_GAMES
from tests.tabletop.test_position_files import sample_of

TRIALS = int(os.environ.get("RENEGADE_FUZZ_TRIALS", "400"))

NUMBERS = [-1, 0, 1, 2, 3, 4, 7, 8, 9, 20, 100, 127, 128, 255, 256, 10_000, 2**15, 2**16 + 1, 2**32, 2**63, 2**64]
JUNK = [
    *NUMBERS,
    *(None, True, False, 0.5, 3.0, -0.0, 1e308, float("inf"), float("nan"), 1j, object(), len, {1, 2}),
    *("", " ", ":", "0", "none", "random", "bang:", ":qh", "beer:6h:6h", "é\0", "\ud800", "x" * 5_000, b"end"),
    *([], [[]], [None], [0, 1], ["none"] * 4, (), {}, [{}], {"": None}, {0: 0}, {None: []}, list(range(900))),
    *(np.int8(-128), np.uint64(2**64 - 1), np.float32(2), np.True_, np.array(1), np.arange(4), np.zeros((2, 2))),
]


@pytest.fixture(params=OUR_GAMES)
def package(request):
    return importlib.import_module(f"{request.param}_env")


def slots(value):
    """Each container within `value`, with each of its keys or indices."""
    if isinstance(value, dict):
        keys = list(value)
    elif isinstance(value, list):
        keys = range(len(value))
    else:
        return
    for key in keys:
        yield value, key
        yield from slots(value[key])


def slots_by_kind(data):
    """A dict's slots are grouped by key and a list's by type, so that a long deck does not get all the changes."""
    kinds = {}
    for owner, key in slots(data):
        kind = key if isinstance(key, str) else type(owner[key])
        kinds.setdefault(kind, []).append((owner, key))
    return kinds


def mutated(sound, rng):
    """A copy with a few parts changed. Many take a part from elsewhere in it, which gets past the checks of type."""
    data = copy.deepcopy(sound)
    for _ in range(rng.randint(1, 3)):
        kinds = slots_by_kind(data)
        if kinds:
            mutate_one_slot(kinds, rng)
    return data


def mutate_one_slot(kinds, rng):
    alike = rng.choice(list(kinds.values()))
    owner, key = rng.choice(alike)
    other, other_key = rng.choice(alike)
    match rng.randrange(8), owner[key]:
        case 0, _:
            del owner[key]
        case 1, _:
            owner[key] = copy.deepcopy(rng.choice(JUNK))
        case 2, _:
            owner[key] = copy.deepcopy(other[other_key])
        case 3, dict(entries):
            junk = copy.deepcopy(rng.choice(JUNK))
            new_key = rng.choice([*map(str, kinds), "store", "walker", "roles", 0])
            entries[new_key] = junk
        case 3 | 4, list(entries):  # move a name here from another list, or repeat one of this list's
            source, index = rng.choice(kinds.get(str, alike))
            entries.append(source.pop(index) if source is not entries else source[index])
        case _, bool(truth):
            owner[key] = not truth
        case _, int():
            owner[key] = rng.choice(NUMBERS[:16])
        case _:
            owner[key], other[other_key] = copy.deepcopy((other[other_key], owner[key]))


def result_or_refusal(function, *arguments, **keywords):
    """The result, or `None` after a `ValueError` that one of the project's own checks raised."""
    try:
        return function(*arguments, **keywords)
    except ValueError as error:
        message = str(error)
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    raising_module = frame.f_globals["__name__"]
    raising_line = linecache.getline(frame.f_code.co_filename, line)
    assert raising_module.startswith(("tabletop.", *OUR_GAMES)), message
    assert raising_line.lstrip().startswith("raise "), message
    assert len(message.partition("Legal moves: ")[0]) <= MAX_MESSAGE
    return None


def assert_plays_soundly(game, seed, position=None):
    start = None
    if position is not None:
        _, start = game.rules.read_position(position, {}, seed)
    _, violation = checker_of(game.rules, start).play(np.array([seed]))
    assert violation is None
    assert game.encoder.space().contains(game.observe(seed % game.players))
    json.dumps([game.view(0), game.resample(0, seed).snapshot()])


def sound_positions(package, rng):
    name = package.raw_env.ruleset.name
    sample = json.loads(sample_of(name).read_text(encoding="utf-8"))
    snapshots = [package.new_game(seed, **random_options(name, rng)).snapshot() for seed in range(TRIALS // 20)]
    return [sample] * (TRIALS // 50) + snapshots


@pytest.mark.slow
def test_mutated_positions(package):
    rng = random.Random(0)
    accepted = 0
    positions = sound_positions(package, rng)
    for seed in range(TRIALS):
        position = mutated(rng.choice(positions), rng)
        game = result_or_refusal(package.from_position, position, seed)
        if game is not None:
            assert_plays_soundly(game, seed, position)
            accepted += 1
    assert 0.1 < accepted / TRIALS < 0.9


def test_mutated_options(package):
    rng = random.Random(0)
    ruleset = package.raw_env.ruleset
    accepted = 0
    for seed in range(TRIALS):
        sound = ruleset(**random_options(ruleset.name, rng)).options
        game = result_or_refusal(package.new_game, seed, **mutated(sound, rng))
        if game is not None:
            assert_plays_soundly(game, seed)
            accepted += 1
    assert 0.1 < accepted / TRIALS < 0.9


def test_damaged_files(package, tmp_path):
    rng = random.Random(0)
    file = tmp_path / "position.json"
    sound = sample_of(package.raw_env.ruleset.name).read_text(encoding="utf-8")
    for seed in range(TRIALS // 2):
        data = bytearray(sound.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
        start = rng.randrange(len(data))
        junk = rng.randbytes(rng.randrange(3))
        length = rng.choice([0, 1, 2, 10, len(data)])
        data[start : start + length] = junk
        file.write_bytes(data)
        game = result_or_refusal(package.from_position, file, seed)
        if game is not None:
            assert_plays_soundly(game, seed, file)


def test_junk_for_a_whole_position_or_an_option(package):
    env = package.env()
    for junk in JUNK:
        assert result_or_refusal(package.from_position, junk) is None
        result_or_refusal(env.reset, options={"position": junk})
        result_or_refusal(env.reset, options=junk)
        if not isinstance(junk, str | list):  # `unknown` quotes a name whole
            assert result_or_refusal(env.observe, junk) is None
        result_or_refusal(package.env, players=junk)
        result_or_refusal(package.batch, 2, official=junk)


def could_be_an_action(value):
    return isinstance(value, int | np.bool_ | np.ndarray) and np.ndim(value) == 0


def bad_move(game, rng):
    """Junk, a number that is not legal, or a legal move's text with a word changed."""
    words = rng.choice(game.legal_moves()).split()
    words[rng.randrange(len(words))] = rng.choice(["-1", "99", "x", "play play", "\0"])
    illegal = rng.choice(np.flatnonzero(game.action_mask(game.current_seat) == 0).tolist())
    junk = rng.choice([each for each in JUNK if not could_be_an_action(each)])
    # Each of these would be legal if it were cut down to a narrower integer.
    aliases = [game.legal_actions()[0] + wrap for wrap in (2**16, -(2**16), 2**32, 2**64)]
    return rng.choice([" ".join(words), illegal, junk, rng.choice(aliases)])


def test_bad_moves_change_no_game(package):
    rng = random.Random(0)
    env = package.env()
    env.reset(seed=0)
    for _ in range(TRIALS):
        before = env.game.states.tobytes()
        move = bad_move(env.game, rng)
        for make in (env.step, env.game.apply):
            with pytest.raises(ValueError, match=r"^.{1,300}Legal moves: "):
                make(move)
        assert env.game.states.tobytes() == before
        env.step(rng.choice(env.game.legal_actions()))
        if env.game.is_over:
            env.reset()


def test_bad_moves_change_no_batch(package):
    rng = random.Random(0)
    batch = package.batch(3, seed=0)
    for _ in range(TRIALS):
        before = batch.states.tobytes()
        actions = batch.sample()
        row = rng.randrange(3)
        spoilt = actions.tolist()
        spoilt[row] = bad_move(batch.game(row), rng)
        for given in (spoilt, rng.choice(JUNK)):
            assert result_or_refusal(batch.step, given) is None
        assert batch.states.tobytes() == before
        batch.step(actions)


@pytest.mark.parametrize(
    "lay_out",
    [
        lambda actions: actions.astype(">u2"),
        lambda actions: np.repeat(actions, 2)[::2],
        lambda actions: np.frombuffer(actions.tobytes(), np.int64),
        lambda actions: np.frombuffer(bytearray(b"\0" + actions.tobytes()), np.int64, offset=1),
    ],
    ids=["big-endian", "strided", "read-only", "unaligned"],
)
def test_a_batch_takes_any_array_of_integers(package, lay_out):
    batch = package.batch(3, seed=0)
    plain = package.batch(3, seed=0)
    actions = plain.sample()
    batch.step(lay_out(actions))
    plain.step(actions)
    assert batch.states.tobytes() == plain.states.tobytes()
