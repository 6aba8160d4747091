"""Each operation on words gives the same compiled and plain."""

import numpy as np
import pytest

from bang_env.state import State
from tabletop.core.state import MAX_LEGAL, is_legal, seats_from
from tabletop.jit import words
from tabletop.jit.kernels import kernel
from tabletop.jit.words import WORD, clear, equal_to, first_of, gather_bit, load_word, permuted, store_bits, store_word


def word_of(numbers):
    return int.from_bytes(bytes(numbers), "little")


@pytest.fixture(params=["compiled", "plain"])
def form(request):
    """Compiles a function, or leaves it as it is."""

    def compiled(function):
        # Kernels are cached by name, so each needs its own.
        function.__qualname__ = f"{request.node.name} line {function.__code__.co_firstlineno}"
        return kernel(function)

    return compiled if request.param == "compiled" else lambda function: function


def test_loading_caps_each_value(form):
    values = np.array([99, 3, 30_000, 0, 127, 128, 256, 1, 9, 99], np.int16)
    assert form(lambda values: load_word(values, 1))(values) == word_of([3, 127, 0, 127, 127, 127, 1, 9])


def test_comparing_and_gathering(form):
    values = np.array([5, 5, 261, 0, 5, 1, 2, 3, 5], np.int16)
    assert form(lambda values: equal_to(values, 1, 5))(values) == word_of([1, 0, 0, 1, 0, 0, 0, 1])
    table = np.array([0, 255, 128, 127], np.uint8)
    indices = np.array([1, 0, 2, 3, 3, 2, 0, 1], np.int8)
    gather = form(lambda table, indices, bit: gather_bit(table, indices, bit))
    assert gather(table, indices, 7) == word_of([1, 0, 1, 0, 0, 1, 0, 1])
    assert gather(table, indices, 0) == word_of([1, 0, 0, 1, 1, 0, 0, 1])


@pytest.mark.parametrize("has_shuffle", [True, False], ids=["this CPU", "any CPU"])
def test_a_word_is_put_in_the_order_of_places(form, has_shuffle, monkeypatch):
    if not has_shuffle:
        monkeypatch.setattr(words, "_has_byte_shuffle", lambda: False)
    states = State.array()
    numbers = [10, 127, 0, 13, 14, 15, 16, 127]
    by_place = form(lambda states, word, seat: permuted(word, seats_from(states[0], seat)))
    for seats in range(1, WORD + 1):
        states["seats"] = seats
        for seat in range(seats):
            expected = numbers[seat:seats] + numbers[:seat] + numbers[seats:]
            assert by_place(states, word_of(numbers), seat) == word_of(expected)
        assert first_of(word_of(numbers), seats) == word_of(numbers[:seats])


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.float32, 0.25)])
def test_storing_touches_no_neighbour(form, dtype, scale):
    out = np.full(34, 99, dtype)
    form(lambda out, word: store_word(out, 1, word, 16, 0.25))(out, word_of([3, 127, 0, 16, 17, 2, 1, 9]))
    assert out[:10].tolist() == [99, *(scale * number for number in [3, 16, 0, 16, 16, 2, 1, 9]), 99]
    form(lambda out, bits: store_bits(out, 1, bits))(out, 1 | 1 << 9 | 1 << 31)
    assert out.tolist() == [99, *(index in (0, 9, 31) for index in range(32)), 99]
    form(lambda out: clear(out))(out[1:-1])
    assert out.tolist() == [99, *[0] * 32, 99]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, MAX_LEGAL])
def test_only_the_listed_actions_are_legal(count):
    states = State.array(legal=np.arange(MAX_LEGAL), legal_count=count)
    tried = [-(2**16), -1, *range(MAX_LEGAL + 1), 2**16, 2**32]
    assert [action for action in tried if is_legal(states[0], action)] == list(range(count))
