"""Luck adjustment: no bias, less variance, and the same games."""

import dataclasses
import json
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agents
import bang_env.chance
import experiments
from agents.expert import expert_file
from agents.games import rules_of
from experiments.luck import alternatives
from experiments.luck.corrections import LuckMeter
from tabletop.play.game_records import writing_records
from tabletop.play.people import Person
from tests.processes import generate_study
from tools import luck as luck_tool

WALKING_DEAD = {"edition": "walking_dead", "expansion": True, "walkers": True}
LUCK = pl.col("win_share") - pl.col("adjusted_share")
KEPT = agents.restrict("heuristic", lambda turns: turns.masks.astype(bool), name="kept", version="1")


class Counting:
    version = "1"
    calls = 0

    def act(self, turn):
        Counting.calls += 1
        return turn.rng.choice(turn.legal_actions)


def standard_errors_from_zero(rows):
    luck = rows.select(LUCK).to_series().to_numpy()
    return abs(luck.mean()) / (luck.std() / np.sqrt(len(luck)))


def cheap_rows(rules, weights=None, games=3000):
    return luck_tool.seat_rows(rules, "random", LuckMeter(rules, weights, samples=1), games, table="heuristic")


@pytest.mark.parametrize(("game", "options"), [("bang", {}), ("bang", WALKING_DEAD), ("million", {})])
@pytest.mark.parametrize("is_bad", [False, True])
def test_the_mean_correction_is_zero_however_bad_the_values(game, options, is_bad):
    rules = rules_of(game, **options)
    rows = cheap_rows(rules, luck_tool.bad_weights(rules) if is_bad else None)
    assert rows.select(LUCK.std()).item() > 0.1
    assert standard_errors_from_zero(rows) < 3


def test_that_check_catches_an_estimator_that_clips():
    rules = rules_of("bang")
    clipped = cheap_rows(rules).filter(role="renegade").with_columns(pl.col("adjusted_share").clip(0, 1))
    assert luck_tool.mean_correction(clipped)["high"].item() < 0


def test_that_check_catches_an_estimator_that_asks_the_wrong_agent():
    rules = rules_of("bang")
    heuristic = agents.names.make_agent("heuristic", rules)

    class Mistaken(LuckMeter):
        def measure(self, games, circumstances):
            return super().measure(games, [game._replace(agents=[heuristic] * 5) for game in circumstances])

    rows = luck_tool.seat_rows(rules, "random", Mistaken(rules, samples=1), 3000, table="heuristic")
    assert luck_tool.mean_correction(rows)["high"].item() < 0


def test_the_variance_of_a_kept_seat_falls():
    rows = experiments.match("bang", table="heuristic", seats={"outlaw:one": KEPT}, games=150, adjust_luck=True)
    rate = experiments.win_rates(rows).filter(agent="kept").row(0, named=True)
    assert rate["variance_ratio"] > 1.5
    assert rate["adjusted_high"] - rate["adjusted_low"] < rate["high"] - rate["low"]
    assert rate["adjusted_rate"] == pytest.approx(rows.filter(agent="kept")["adjusted_share"].mean())


@pytest.mark.parametrize("games", [10, 20, 30, 50])
def test_the_interval_allows_for_an_upset_that_a_small_match_has_not_seen(games):
    rng = np.random.default_rng(0)
    is_upset = rng.random(5000) < 0.03
    rows = pl.DataFrame({"win_share": is_upset * 1.0, "adjusted_share": 0.9 * is_upset + rng.normal(0, 0.08, 5000)})
    coverage, _ = luck_tool.small_matches(rows, games, rng)
    assert coverage > 0.92


def test_neither_the_rate_nor_its_interval_is_clipped():
    rows = pl.DataFrame({"game": range(6), "agent": "a", "win_share": 0.0, "adjusted_share": [-0.3, 0.1] * 3})
    (rate,) = experiments.win_rates(rows).to_dicts()
    assert rate["adjusted_rate"] == pytest.approx(-0.1)
    assert rate["adjusted_low"] < -0.1
    assert rate["adjusted_low"] + rate["adjusted_high"] == pytest.approx(-0.2)
    assert np.isnan(rate["variance_ratio"])  # no game was won, so the plain variance is unknown


def test_a_group_with_plain_games_has_no_adjusted_rate():
    adjusted = experiments.match("million", seats={0: "random"}, games=6, adjust_luck=True)
    plain = experiments.match("million", games=6, seed=1)
    rates = experiments.win_rates(pl.concat([adjusted, plain], how="diagonal_relaxed"))
    assert rates.filter(pl.col("adjusted_rate").is_not_null())["agent"].to_list() == ["random"]


@pytest.mark.parametrize("game", ["bang", "million"])
def test_no_game_changes_and_no_bot_is_asked_again(game):
    arguments = {"seats": {0: Counting}, "games": 6, "seed": 3}
    Counting.calls = 0
    plain = experiments.match(game, **arguments)
    plain_calls = Counting.calls
    adjusted = experiments.match(game, adjust_luck=True, **arguments)
    assert Counting.calls == 2 * plain_calls
    assert_frame_equal(adjusted.drop("adjusted_share"), plain)
    assert "adjusted_rate" not in experiments.win_rates(plain).columns


def test_a_games_luck_depends_on_that_game_alone():
    arguments = {"seats": {0: KEPT}, "seed": 4, "adjust_luck": True}
    assert_frame_equal(
        experiments.match("bang", games=40, **arguments).head(15), experiments.match("bang", games=3, **arguments)
    )


@pytest.mark.parametrize(("game", "options"), [("bang", {}), ("bang", WALKING_DEAD), ("million", {})])
def test_a_match_its_trace_and_its_record_agree(game, options, tmp_path):
    record = tmp_path / "games.jsonl"
    table = agents.mixture({"expert": 1, "heuristic": 1})
    arguments = {"table": table, "seats": {0: Counting}, "games": 4, "adjust_luck": True, **options}
    shares = experiments.match(game, record=record, **arguments)["adjusted_share"].to_list()
    assert experiments.trace(game, **arguments).rows["adjusted_share"].to_list() == shares
    assert experiments.trace(record, adjust_luck=True).rows["adjusted_share"].to_list() == shares


def test_an_agent_that_is_not_the_one_in_the_record_is_kept(tmp_path):
    policy = tmp_path / "mine.safetensors"
    record = tmp_path / "games.jsonl"
    rules = rules_of("bang")
    shutil.copy(expert_file("expert", rules), policy)
    experiments.match("bang", seats={0: policy}, games=4, record=record)
    asked = experiments.trace(record, adjust_luck=True).rows

    shutil.copy(expert_file("expert:2", rules), policy)
    replaced = experiments.trace(record, adjust_luck=True).rows

    policy.unlink()
    gone = experiments.trace(record, adjust_luck=True).rows
    assert_frame_equal(replaced, gone)
    assert not asked.equals(gone)


def test_the_members_of_a_restricted_mixture_are_kept_in_its_record(tmp_path):
    record = tmp_path / "games.jsonl"
    crowd = agents.restrict(agents.mixture({"random": 1}), lambda turns: turns.masks * (turns.actions.card != "bang"))
    rows = experiments.match("bang", seats={0: crowd}, games=4, record=record, adjust_luck=True)
    assert experiments.trace(record, adjust_luck=True).rows["adjusted_share"].equals(rows["adjusted_share"])


def test_the_deck_is_not_luck_where_an_oracle_plays(tmp_path, monkeypatch):
    redrawn = []
    original = alternatives.Alternatives._lay_out

    def lay_out(self, states, rows, seeds):
        original(self, states, rows, seeds)
        redrawn.append(self._arena.tables.states["deck"][0].tobytes() != states["deck"][rows[0]].tobytes())

    monkeypatch.setattr(alternatives.Alternatives, "_lay_out", lay_out)
    record = tmp_path / "games.jsonl"
    for encoder, is_redrawn in {"flat": True, "oracle": False}.items():
        redrawn.clear()
        crowd = agents.restrict(agents.mixture({"heuristic": 1}), lambda turns: turns.masks > 0, encoder=encoder)
        experiments.match("bang", seats={0: crowd}, games=1, record=record, adjust_luck=True)
        experiments.trace(record, adjust_luck=True)
        assert any(redrawn) == is_redrawn


def test_the_cards_that_kit_carlson_has_seen_stay_where_they_are():
    game = bang_env.new_game(seed=1, players=4, characters=["kit_carlson", "bart_cassidy", "black_jack", "el_gringo"])
    while game.current_seat != 0 or "choose" not in str(game.legal_moves()[0]):
        game.apply(game.legal_moves()[-1])
    state = game.states[0]
    size = state["deck"]["size"]
    before = state["deck"]["cards"][:size].tolist()
    bang_env.chance.reshuffle(state)
    after = state["deck"]["cards"][:size].tolist()
    assert after[-3:] == before[-3:]
    assert after[:-3] != before[:-3]
    assert sorted(after) == sorted(before)


def test_what_a_position_lists_is_not_luck():
    position = {
        "options": {"role_counts": {"sheriff": 1, "renegade": 1}},
        "players": [{"role": "sheriff"}, {"role": "renegade", "life": 1, "table": ["barrel"]}],
        "deck": ["bang", "bang", "missed:2s"],  # so the Barrel fails, and the Sheriff wins
        "phase": "start",
    }
    rows = experiments.match("bang", positions=[position], seats={0: KEPT}, games=20, adjust_luck=True)
    assert rows["adjusted_share"].to_list() == pytest.approx(rows["win_share"].to_list())


@pytest.mark.parametrize("kind", ["unfinished", "guided"])
def test_an_unfinished_or_a_guided_game_has_no_adjusted_result(kind, tmp_path):
    record = tmp_path / "games.jsonl"
    experiments.match("bang", seats={0: Counting}, games=2, record=record)
    finished, whole = experiments.read_records(record)
    changed = {
        "unfinished": dataclasses.replace(whole, moves=whole.moves[:-12], outcome=None, winners=()),
        "guided": dataclasses.replace(whole, people=[Person(seat=0, guided=True)]),
    }
    with writing_records(record, whole.rules, games=2, policies={}) as write:
        write(finished.lines())
        write(changed[kind].lines())
    rows = experiments.trace(record, adjust_luck=True).rows
    assert rows["adjusted_share"].is_null().to_list() == [False] * 5 + [True] * 5


def test_in_the_servers_games_the_people_are_kept_and_its_agents_asked_again(tmp_path, monkeypatch):
    generate_study(tmp_path / "people.jsonl")
    kept = []
    original = alternatives.Alternatives.from_start

    def from_start(self, *arguments):
        kept.append(self.is_kept)
        return original(self, *arguments)

    monkeypatch.setattr(alternatives.Alternatives, "from_start", from_start)
    rows = experiments.trace(tmp_path / "people.jsonl", adjust_luck=True).rows
    assert kept[0].flatten().tolist() == rows["agent"].cast(pl.String).str.starts_with("human").to_list()
    assert rows.filter(agent="human").select(LUCK.abs().min()).item() > 0


def test_shards_merge_and_are_never_mixed_with_plain_ones(renegade):
    match = "match million --games 8 --seat 0=random"
    for shard in (1, 2):
        assert renegade(f"{match} --adjust-luck --shard {shard}/2 --out part{shard}.parquet").code == 0
    merged = renegade("merge part1.parquet part2.parquet --out all.parquet")
    assert "Luck-adjusted win rate" in merged.printed
    whole = experiments.match("million", games=8, seats={0: "random"}, adjust_luck=True)
    assert experiments.read_results("all.parquet")["adjusted_share"].equals(whole["adjusted_share"])

    renegade(f"{match} --shard 2/2 --out plain.parquet")
    refused = renegade("merge part1.parquet plain.parquet --out mixed.parquet")
    assert refused.code == 2
    assert "adjust_luck" in refused.errors


def test_a_comparison_is_the_difference_of_two_adjusted_matches():
    arguments = {"games": 12, "seed": 2, "adjust_luck": True}
    (row,) = experiments.compare("bang", KEPT, "random", role="renegade", **arguments).to_dicts()
    first, second = (
        experiments.match("bang", seats={"renegade": agent}, **arguments).filter(role="renegade")["adjusted_share"]
        for agent in (KEPT, "random")
    )
    assert row["first_adjusted_rate"] == pytest.approx(first.mean())
    assert row["adjusted_difference"] == pytest.approx((first - second).mean())
    assert row["adjusted_low"] < row["adjusted_difference"] < row["adjusted_high"]


def test_the_benchmarks_score_stays_the_plain_one(tmp_path):
    file = tmp_path / "score.json"
    plain = experiments.score("million", "heuristic", deals=3)
    adjusted = experiments.score("million", "heuristic", deals=3, adjust_luck=True, out=file)
    assert plain.adjusted is None
    assert adjusted.score == plain.score
    assert adjusted.adjusted.variance_ratio > 2
    assert experiments.read_score(file).adjusted.figures() == adjusted.adjusted.figures()
    assert json.loads(file.read_text())["score"] == pytest.approx(plain.score, abs=0.01)


@pytest.mark.parametrize(
    ("command", "heading"),
    [
        ("match bang --games 2", "Luck-adjusted win rate by role"),
        ("compare million random heuristic --games 2", "adjusted for luck"),
        ("score million random --deals 2 --against heuristic", "Adjusted for luck"),
    ],
)
def test_each_command_reports_both_figures(renegade, command, heading):
    result = renegade(f"{command} --adjust-luck")
    assert result.code == 0
    assert heading in result.printed


def test_house_rules_and_other_sizes_are_adjusted_too():
    rows = experiments.match("bang", players=7, deck={"beer": 0, "duel": 6}, games=2, adjust_luck=True)
    assert rows["adjusted_share"].is_finite().all()


def test_only_a_flag_is_taken():
    with pytest.raises(ValueError, match="adjust_luck"):
        experiments.match("bang", games=1, adjust_luck="no")
