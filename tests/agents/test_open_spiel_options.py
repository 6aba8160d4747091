"""Every option of both games as an OpenSpiel parameter."""

import json
import pickle
import random

import pyspiel
import pytest

import agents.open_spiel  # noqa: F401
from agents.games import rules_of
from agents.spiel_parameters import parameters_of
from bang_env.options import random_options as random_bang_options
from million_env.options import random_options as random_million_options

LOOT = [{"amount": 8, "ante": 1, "symbol": "brute"}] + [{"amount": 9, "ante": 0}] * 7
LOOT_TEXT = "amount:8;ante:1;symbol:brute" + "+amount:9;ante:0" * 7
FOUR_ROLES = "sheriff+outlaw+outlaw+renegade"


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("million", "starting_cash=3", {"starting_cash": 3}),
        ("million", "official=True,starting_cash=0", {"official": True, "starting_cash": 0}),
        ("million", f"loot_deck={LOOT_TEXT}", {"loot_deck": LOOT}),
        ("bang", "deck=beer:3+duel:5", {"deck": {"beer": 3, "duel": 5}}),
        ("bang", "cards=beer.amount:2", {"cards": {"beer": {"amount": 2}}}),
        ("bang", "role_counts=sheriff:1+renegade:1", {"role_counts": {"sheriff": 1, "renegade": 1}}),
        ("bang", f"roles={FOUR_ROLES}", {"roles": FOUR_ROLES.split("+")}),
        ("bang", "characters=none,without=duel", {"characters": "none", "without": ["duel"]}),
    ],
)
def test_an_option_is_set_in_a_games_name_or_as_json(name, text, options):
    expected = rules_of(name, **options)
    as_json = {key: json.dumps(value) if isinstance(value, list | dict) else value for key, value in options.items()}
    for game in (pyspiel.load_game(f"python_{name}({text})"), pyspiel.load_game(f"python_{name}", as_json)):
        assert game.rules.options == expected.options
        assert game.get_parameters()["players"] == game.num_players() == expected.players
        assert pyspiel.load_game(str(game)).rules.options == expected.options


@pytest.mark.parametrize(("name", "draw"), [("bang", random_bang_options), ("million", random_million_options)])
def test_any_options_survive_openspiels_own_storing(name, draw):
    rng = random.Random(0)
    for _ in range(60):
        rules = rules_of(name, **draw(rng))
        game = pyspiel.load_game(f"python_{name}", parameters_of(rules))
        for again in (pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game))):
            assert again.rules.options == rules.options


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"players=5,roles={FOUR_ROLES}", "roles"),
        ("players=5,role_counts=sheriff:1+renegade:1", "role_counts"),
        ("deck=beer", "NAME:VALUE"),
        ("deck=beer:1+beer:2", "twice"),
        ("deck=beer:many", "many"),
        ("deck={beer", "not valid JSON"),
    ],
)
def test_conflicting_or_malformed_parameters_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        pyspiel.load_game(f"python_bang({text})")
