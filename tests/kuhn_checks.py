"""What our packages do for the example game. `test_other_games.py` runs these where that game is registered."""

import itertools
import json
from collections import Counter
from typing import Annotated

import kuhn_env
import polars as pl
import pytest

import agents
import experiments
from agents.text.prompt import wording_of
from experiments.replay.load import play_again
from experiments.settings_files import read_settings
from experiments.table.frames import frame_of, game_guide
from tabletop.core.layout import Piece, Span
from tabletop.rendering.picture import picture
from tabletop.sim.game import Game

CARDS = ["jack", "queen", "king", "ace"]


def cards_of(game):
    return tuple(CARDS.index(player["card"]) for player in game.snapshot()["players"])


def assert_same_tree(game, state):
    assert game.is_over == state.is_terminal()
    if game.is_over:
        assert game.returns == state.returns()
        return
    assert game.current_seat == state.current_player()
    assert game.legal_actions() == state.legal_actions()
    for action in game.legal_actions():
        child = game.clone()
        child.apply(action)
        assert_same_tree(child, state.child(action))


def test_every_deal_and_every_line_of_play_is_openspiels():
    spiel_game = pytest.importorskip("pyspiel").load_game("kuhn_poker(players=3)")
    games = {cards_of(game): game for game in map(kuhn_env.new_game, range(300))}
    assert set(games) == set(itertools.permutations(range(4), 3))
    for cards, game in games.items():
        state = spiel_game.new_initial_state()
        for card in cards:
            state.apply_action(card)
        assert_same_tree(game, state)


def test_resampling_deals_the_unseen_cards_evenly():
    game = kuhn_env.new_game(0)
    counts = Counter(cards_of(game.resample(1, seed)) for seed in range(3000))
    assert {cards[1] for cards in counts} == {cards_of(game)[1]}
    assert list(counts.values()) == pytest.approx([500] * 6, abs=80)


def test_a_win_share_is_a_share_of_the_chips_and_only_the_pot_is_a_win():
    rows = experiments.match("kuhn", table="random", games=300)
    assert (6 * rows["win_share"] - 2).to_list() == pytest.approx(rows["reward"].to_list())
    assert rows["won"].to_list() == (rows["reward"] > 0).to_list()
    game = kuhn_env.new_game(0)
    for move in ["pass", "bet", "pass", "pass"]:
        game.apply(move)
    assert game.winners == [1]


def test_the_default_wording_shows_a_seat_only_its_own_card():
    game = kuhn_env.new_game(0)
    wording = wording_of(game.rules)
    text = wording.board(game.rules, game.view(1)).text(1) + " ".join(map(wording.sentence, game.events(1)))
    assert [card for card in CARDS if card in text] == [CARDS[cards_of(game)[1]]]
    assert "role" not in text
    assert all(CARDS[card] in game.render() for card in cards_of(game))
    assert picture(game).size == (1120, 620)


def test_the_browser_gets_plain_buttons_and_only_the_seats_own_card():
    game = kuhn_env.new_game(0)
    seat = game.current_seat
    frame = frame_of(game.rules, game.view(seat), game.events(seat), game.legal_moves(), seat=seat)
    assert frame["moves"] == [{"text": "pass", "label": "Pass"}, {"text": "bet", "label": "Bet"}]
    assert [card for card in CARDS if card in json.dumps(frame)] == [CARDS[cards_of(game)[seat]]]
    assert game_guide(game.rules)["title"] == "Kuhn"


def test_what_the_game_lacks_is_named():
    with pytest.raises(ValueError, match="no `read_position`"):
        Game.from_position(kuhn_env.Kuhn, {})
    with pytest.raises(ValueError, match="No pretrained policy ships for kuhn"):
        experiments.match("kuhn", table="pretrained")
    with pytest.raises(ValueError, match="needs `readings`"):
        experiments.match("kuhn", table="search")


def test_an_unknown_agents_error_lists_only_the_agents_of_this_game():
    with pytest.raises(ValueError, match="is one of random, heuristic, heuristic:tight, heuristic:loose, a policy's"):
        experiments.match("kuhn", table="nobody")


def test_a_language_model_reads_its_card_and_moves():
    def model(prompt):
        assert "Three players each ante one chip" in prompt
        return "Move: bet" if "card ace" in prompt else "Move: pass"

    rows = experiments.match("kuhn", seats={0: agents.TextAgent(model)}, games=40).filter(seat=0)
    assert rows["fallbacks"].sum() == 0
    has_ace = rows["card"] == "ace"
    assert has_ace.any()
    assert (rows.filter(has_ace)["reward"] >= 2).all()
    assert (rows.filter(~has_ace)["reward"] >= -1).all()  # it put in no more than its ante


def test_sb3_gives_a_policy_that_beats_random(tmp_path):
    pytest.importorskip("sb3_contrib")
    from experiments.training import sb3, sb3_settings

    settings = sb3_settings.Settings("kuhn", opponents="random", steps=20_000, evaluation_games=0)
    policy = sb3.train(settings, tmp_path / "run")
    assert experiments.compare("kuhn", policy, "random", table="random", average=True, games=2000)["low"].item() > 0


def test_search_improves_a_network_that_has_hardly_trained(tmp_path):
    pytest.importorskip("torch")
    policy = experiments.train("kuhn", tmp_path / "run", steps=500, workers=1, evaluation_games=0)
    gain = experiments.compare("kuhn", f"{policy}:search:200", policy, table=policy, average=True, games=500)
    assert gain["low"].item() > 0
    with pytest.raises(ValueError, match="needs `readings`"):
        experiments.match("kuhn", table=agents.with_search(policy, beliefs="heuristic"))
    with pytest.raises(ValueError, match="has no roles"):
        kuhn_env.new_game(0).resample(0, beliefs=[[1]] * 3)


def test_self_play_gives_a_policy_that_plays_and_is_replayed(tmp_path):
    pytest.importorskip("torch")
    policy = experiments.train("kuhn", tmp_path / "run", steps=20_000, workers=1, evaluation_games=0)
    assert experiments.compare("kuhn", policy, "random", average=True, games=2000)["low"].item() > 0

    rows = experiments.match("kuhn", seats={0: policy}, games=3, out=tmp_path / "rows.parquet")
    page = experiments.write_replay(play_again(tmp_path / "rows.parquet", 2), tmp_path / "game.html")
    card = rows.filter(pl.col("game") == 2)["card"][0]
    assert f"seat 0: show, card {card}" in page.read_text()
    assert '"chances"' in page.read_text()
    assert 'data-limit="4"' in page.read_text()


def test_self_play_needs_no_secrets_for_its_critic(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    left_out = Annotated[Span, Piece("nothing", "", encoder="oracle")]
    monkeypatch.setitem(kuhn_env.Kuhn.pieces_type.FIELDS, "all_cards", left_out)
    monkeypatch.setitem(kuhn_env.Kuhn.dimensions, "nothing", 0)
    rules = kuhn_env.Kuhn()
    assert rules.layout("oracle").size == rules.layout().size

    policy = experiments.train("kuhn", tmp_path / "run", steps=20_000, workers=1, evaluation_games=0)
    assert experiments.compare("kuhn", policy, "random", average=True, games=2000)["low"].item() > 0


@pytest.mark.parametrize(
    ("iterations", "steps", "exact"), [(1, 60_000, 0.6875), (5, 300_000, 0.1968), (20, 300_000, 0.0551)]
)
def test_exploit_agrees_with_the_exact_best_response(iterations, steps, exact):
    pytest.importorskip("torch")
    pytest.importorskip("pyspiel")
    from tools import exact_best_response

    assert len(set(exact_best_response.information_states().values())) == 48
    gain = exact_best_response.measure(exact_best_response.cfr_target(iterations), steps, games=50_000, seed=0)
    assert gain.exact == pytest.approx(exact, abs=1e-4)
    assert gain.low <= gain.exact
    assert gain.found >= 0.8 * gain.exact


def test_exploit_takes_the_specs_settings_and_then_the_users(tmp_path):
    pytest.importorskip("torch")
    policy = experiments.train("kuhn", tmp_path / "run", steps=1, workers=1, evaluation_games=0)
    experiments.exploit("kuhn", policy, tmp_path / "x", steps=1, games=10, settings={"ent_coef": 0.5, "workers": 1})
    stored = read_settings(tmp_path / "x/settings.toml")
    assert stored["entropy"] == 0.5
    assert stored["greedy"]
    assert stored.get("start_from") is None
