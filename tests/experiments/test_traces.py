import json
import warnings

import numpy as np
import polars as pl
import pytest

import bang_env
import experiments
import million_env
from agents.games import rules_of
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import play_and_record
from tabletop.play.replaying import FinishedGames, Replay

GAMES = [("bang", {}), ("bang", {"edition": "walking_dead", "expansion": True, "walkers": True}), ("million", {})]
TABLES = ("rows", "decisions", "events", "beliefs")
DUELS = [
    {
        "options": {"role_counts": {"sheriff": 1, "renegade": 1}},
        "players": [{"role": "sheriff", "life": life, "hand": ["bang"]}, {"role": "renegade"}],
    }
    for life in (1, 5)
]
HEISTS = [{"round": 3, "players": [{"cash": cash}, {}, {}, {}]} for cash in (0, 15)]


def without_nulls(row):
    return {name: value for name, value in row.items() if value is not None}


def assert_same_tables(first, second, tables=TABLES):
    for table in tables:
        assert getattr(first, table).equals(getattr(second, table)), table


def assert_describes_the_decision(row, game, move):
    """`game` stands just before the move."""
    players = game.snapshot()["players"]
    mover = players[row["seat"]]
    assert row["action"] == move.action
    assert row["verb"] == move.verb
    assert row["target"] == move.target
    assert row["role"] == mover["role"]
    assert row["choices"] == len(game.legal_actions())
    assert row["target_role"] == (None if move.target is None else players[move.target]["role"])
    if game.rules.name == "bang":
        assert row["lives"] == [max(player["life"], 0) for player in players]
        assert row["hand_size"] == len(mover["hand"])
        assert row["turn"] == game.view(0)["turns_ended"] + 1
    else:
        assert row["all_cash"] == [player["cash"] for player in players]


def assert_describes_the_game(trace, record):
    decisions = trace.decisions.filter(game=record.number).to_dicts()
    events = trace.events.filter(game=record.number)
    positions = list(record.positions())

    traced_events = events.drop("game", "number", "step", "is_public").to_dicts()
    assert list(map(without_nulls, traced_events)) == list(map(without_nulls, positions[-1].all_events()))
    assert len(decisions) == len(record.moves)
    for step, (seat, move) in enumerate(record.moves):
        assert decisions[step]["step"] == step
        assert decisions[step]["seat"] == seat
        assert_describes_the_decision(decisions[step], positions[step], move)
        assert events["step"][positions[step].event_count] == step
    assert trace.game(record.number, 9).states.tobytes() == positions[9].states.tobytes()


@pytest.mark.parametrize(("game", "options"), GAMES, ids=str)
def test_a_trace_tells_the_matchs_own_games(game, options, tmp_path):
    given = {"seats": {0: "random"}, "games": 3, "seed": 5, **options}
    rows = experiments.match(game, record=tmp_path / "g.jsonl", **given)
    trace = experiments.trace(game, beliefs="heuristic", **given)

    assert trace.rows.equals(rows)
    for record in experiments.read_records(tmp_path / "g.jsonl"):
        assert_describes_the_game(trace, record)
    assert len(trace.beliefs) == 4 * (trace.decisions["choices"] > 1).sum()
    total_probabilities = trace.beliefs.select(pl.selectors.float()).sum_horizontal()
    assert total_probabilities.to_numpy() == pytest.approx(1, abs=1e-4)

    of_record = experiments.trace(tmp_path / "g.jsonl", beliefs="heuristic")
    assert_same_tables(of_record, trace, ["decisions", "events", "beliefs"])
    assert of_record.rows.drop("bot_calls", "fallbacks").equals(rows.drop("bot_calls", "fallbacks"))


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_replay_stops_at_just_the_decisions_that_are_asked_for(game):
    plan = Plan(rules_of(game), "random", None, games=3, seed=4)
    _, records = play_and_record(plan, range(3))
    rows = np.array([0, 0, 0, 2])
    steps = np.array([0, 1, len(records[0].moves) - 1, 7])

    replay = Replay(FinishedGames.from_records(records))
    visited = []
    for indices, waiting in replay.visit(rows, steps):
        visited.append(indices.tolist())
        for index, row in zip(indices, waiting, strict=True):
            expected = records[row].game(steps[index])
            assert replay.game(row).states.tobytes() == expected.states.tobytes()
            assert replay.game(row).all_events() == expected.all_events()
    assert visited == [[0, 3], [1], [2]]
    assert replay.finish().tobytes() == b"".join(record.game().states.tobytes() for record in records)


def test_a_folder_holds_the_same_tables_and_guards_other_files(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.datasets.tracing.GAMES_AT_ONCE", 3)
    given = {"games": 7, "beliefs": "pretrained"}
    held = experiments.trace("million", **given)
    experiments.trace("million", games=2, out=tmp_path)
    experiments.trace("million", out=tmp_path, **given)
    stored = experiments.read_trace(tmp_path)
    assert_same_tables(stored, held)
    assert stored.game(6).winners == held.rows.filter(game=6, won=True)["seat"].to_list()
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(TABLES)
    (tmp_path / "events.parquet").write_text("mine")
    with pytest.raises(ValueError, match="another kind"):
        experiments.trace("million", out=tmp_path)


@pytest.mark.parametrize(
    ("game", "package", "positions"), [("bang", bang_env, DUELS), ("million", million_env, HEISTS)]
)
def test_games_start_from_the_positions_in_turn_and_are_stored_with_them(game, package, positions, tmp_path, renegade):
    given = {"positions": positions, "games": 6}
    results = tmp_path / "r.parquet"
    record = tmp_path / "g.jsonl"
    rows = experiments.match(game, out=results, record=record, **given)
    trace = experiments.trace(game, **given)
    assert rows.equals(trace.rows)

    openings = set()
    for number, seed, index in rows.filter(seat=0).select("game", "seed", "position").rows():
        opening = package.from_position(positions[number % 2], seed).snapshot()
        assert index == number % 2
        assert trace.game(number, 0).snapshot() == opening
        assert experiments.play_again(results, number).moves == experiments.read_record(record, number).moves
        openings.add(json.dumps(opening))
    assert len(openings) == 6

    stored = experiments.trace(record, out=tmp_path / "trace")
    assert stored.game(3).snapshot() == trace.game(3).snapshot()
    comparison = experiments.compare(game, "heuristic", "random", role=0, **given)
    assert comparison["first_rate"][0] == pytest.approx(rows.filter(seat=0)["win_share"].mean())

    (tmp_path / "p.json").write_text(json.dumps(positions[0]))
    _, output, _ = renegade(f"match {game} --position p.json --games 2 --json")
    assert json.loads(output)["options"]["players"] == rows["players"][0]
    assert renegade("replay g.jsonl")[0] == 0


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            {"positions": [HEISTS[0], {"players": [{}] * 5}]},
            "one size: players is 4 in position 0, and 5 in position 1",
        ),
        ({"positions": [HEISTS[0], HEISTS[0] | {"options": {"laps": 1}}]}, "same options: laps"),
        ({"positions": [HEISTS[0], {"player": []}]}, "Position 1: Unknown position key"),
        ({"positions": HEISTS, "players": 5}, "players is 5, and the positions have 4"),
        ({"positions": []}, "empty"),
        ({"beliefs": "random"}, "random has no beliefs"),
    ],
)
def test_bad_input_names_its_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        experiments.trace("million", **given)


def test_a_trace_that_was_replaced_says_so(tmp_path):
    first = experiments.trace("bang", games=2, out=tmp_path)
    experiments.trace("bang", games=2, seed=9, out=tmp_path)
    with pytest.raises(ValueError, match="has replaced this one"):
        first.scan("decisions")


def test_a_network_believes_in_no_role_that_the_table_lacks():
    beliefs = experiments.trace("million", players=4, games=2, beliefs="pretrained").beliefs
    assert beliefs["snitch"].max() == 0
    assert beliefs["mastermind"].max() == 0
    assert beliefs["driver"].max() > 0


def test_an_option_that_the_positions_override_gives_a_warning():
    position = bang_env.new_game(seed=0).snapshot()
    with pytest.warns(UserWarning, match="bounty=0 has no effect"):
        experiments.match("bang", positions=position, bounty=0, games=1)
    with warnings.catch_warnings(action="error"):
        experiments.match("bang", positions=position, bounty=3, cards={"Beer": {"amount": 2}}, games=1)
