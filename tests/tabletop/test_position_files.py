"""Positions as files, however they were saved, and the limits on positions and options."""

import importlib
import json

import numpy as np
import pytest

import bang_env
import million_env
from tests import OUR_GAMES, SAMPLES


def sample_of(name):
    return SAMPLES / f"{name}_position_v1.json"


@pytest.fixture(params=OUR_GAMES)
def package(request):
    return importlib.import_module(f"{request.param}_env")


@pytest.fixture
def text(package):
    return sample_of(package.raw_env.ruleset.name).read_text(encoding="utf-8")


def test_the_sample_of_bang_still_opens():
    game = bang_env.from_position(sample_of("bang"))
    snapshot = game.snapshot()
    assert game.legal_moves() == ["end", "play bang 2", "play bang 3"]
    assert [player["life"] for player in snapshot["players"]] == [3, 0, 1, 4]
    assert snapshot["players"][2]["table"] == ["rev_carabine:ac"]
    assert snapshot["deck"][0] == "beer:6h"
    assert snapshot["options"]["without"] == ["general_store"]


def test_the_sample_of_million_still_opens():
    game = million_env.from_position(sample_of("million"))
    snapshot = game.snapshot()
    assert game.current_seat == 1
    assert snapshot["round"] == 3
    assert snapshot["options"]["binding"] is False
    assert [player["cash"] for player in snapshot["players"]] == [7, 0, 12, 4]
    assert snapshot["loot"][0] == {"amount": 8, "ante": 1, "symbol": "brute"}


def printed(text):
    names = {"bang:qh": "BANG!:QH", "missed": "Missed!", "wells_fargo": "Wells Fargo", "rev_carabine": "Rev. Carabine"}
    names |= {"willy_the_kid": "Willy the Kid", "brute": "Brute"}
    for name, as_printed in names.items():
        text = text.replace(name, as_printed)
    return text


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "capitals": lambda text: text.upper().replace("TRUE", "true").replace("FALSE", "false").encode(),
    "printed names": lambda text: printed(text).encode(),
    "full-width": lambda text: text.replace(":qh", "\uff1aqh").replace("brute", "\uff42rute").encode(),
    "whole floats": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "no version": lambda text: text.replace('"format_version": 1,', "").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_like_the_clean_one(package, text, way, tmp_path):
    file = tmp_path / "position.json"
    file.write_bytes(SAVED[way](text))
    assert file.read_bytes() != text.encode()
    clean = package.from_position(json.loads(text), seed=3)
    env = package.env(players=4)
    env.reset(seed=3, options={"position": file})
    assert package.from_position(str(file), seed=3).states.tobytes() == clean.states.tobytes()
    assert env.game.snapshot() == clean.snapshot()


SPOILT = {
    r"not valid JSON: .* line 5 column": lambda text: "\r\n".join(text.splitlines()[:5]).encode(),
    r"not valid JSON: .* line 1 column": lambda text: b"",
    "'players' is given twice": lambda text: text.replace("{", '{"players": [],', 1).encode(),
    "position key is given twice": lambda text: text.replace("{", '{"Players": [],', 1).encode(),
    "format version 2: upgrade": lambda text: text.replace('version": 1', 'version": 2, "new": 0').encode(),
    "format_version must be a whole number": lambda text: text.replace('version": 1', 'version": true').encode(),
    "Did you mean 'players'": lambda text: text.replace("players", "player").encode(),
    "not text in UTF-8": lambda text: text.replace("players", "jugadorés").encode("cp1252"),
    "over 1,000,000 bytes": lambda text: text.encode().ljust(1_000_001),
    "nested too deep": lambda text: b"[" * 500_000,
    "Expected a mapping": lambda text: json.dumps([json.loads(text)] * 20).encode(),
}


@pytest.mark.parametrize("message", SPOILT)
def test_a_bad_file_is_named_with_its_fault(package, text, message, tmp_path):
    file = tmp_path / "position.json"
    file.write_bytes(SPOILT[message](text))
    with pytest.raises(ValueError, match=rf"position\.json.*{message}") as error:
        package.from_position(file)
    assert len(str(error.value)) <= 1_000


@pytest.mark.parametrize("path", ["missing.json", ".", "", "~nobody-by-this-name/a", "a\0b", "x" * 10**6], ids=len)
def test_a_path_that_is_no_file(package, path):
    with pytest.raises(ValueError, match="position file") as error:
        package.from_position(path)
    assert len(str(error.value)) <= 1_000


def endless():
    inner = []
    inner.append(inner)
    return inner


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (range(10**30), "players has over 1,000 entries"),
        ([[[[0] * 1000] * 1000] * 1000] * 1000, "over 10,000 values"),
        (endless(), "nested over 8 deep"),
        ("x" * 101, "players is over 100 characters"),
        ({"x" * 101: 0}, "A key of .*players is over 100 characters"),
        ({3: 0}, "keys of .*players must be text"),
        (10**5000, "at most 15 digits"),
        (float("nan"), "finite number"),
        ({5}, "not of type set"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_limits_on_positions_and_options(package, value, message):
    with pytest.raises(ValueError, match=message):
        package.from_position({"players": value})
    with pytest.raises(ValueError, match=message):
        package.new_game(players=value)


@pytest.mark.parametrize(
    ("module", "options"),
    [
        (bang_env, {"edition": "walking_dead", "expansion": True}),
        (million_env, {"loot_deck": [{"amount": 9, "ante": 1, "symbol": "mastermind"}] * 100}),
    ],
    ids=["bang", "million"],
)
def test_the_largest_real_positions_are_within_the_limits(module, options):
    snapshot = module.new_game(seed=0, players=8, **options).snapshot()
    assert module.from_position(snapshot).players == 8


def test_numpy_values_and_whole_floats_are_plain_options():
    given = {"players": np.float32(4), "official": np.True_, "bounty": np.array(2), "without": np.array(["Jail"] * 2)}
    options = json.loads(json.dumps(bang_env.new_game(**given).rules.options))
    assert {name: options[name] for name in given} == {"players": 4, "official": True, "bounty": 2, "without": ["jail"]}
    with pytest.raises(ValueError, match=r"whole number from 0 to 20, not 2\.5"):
        bang_env.new_game(bounty=2.5)
