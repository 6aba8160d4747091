import json
import warnings

import polars as pl
import pytest

import bang_env
import experiments
import million_env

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


@pytest.mark.parametrize(("game", "options"), GAMES, ids=str)
def test_a_trace_tells_the_matchs_own_games(game, options, tmp_path):
    given = {"seats": {0: "random"}, "games": 3, "seed": 5, **options}
    rows, trace = (
        experiments.match(game, record=tmp_path / "g.jsonl", **given),
        experiments.trace(game, beliefs="heuristic", **given),
    )
    assert trace.rows.equals(rows)
    for record in experiments.read_records(tmp_path / "g.jsonl"):
        decisions, events = (frame.filter(game=record.number).to_dicts() for frame in (trace.decisions, trace.events))
        positions = list(record.positions())
        assert [without_nulls(event) for event in positions[-1].all_events()] == [
            without_nulls({name: row[name] for name in row.keys() - {"game", "number", "step", "is_public"}})
            for row in events
        ]
        for step, (row, (seat, move), before) in enumerate(zip(decisions, record.moves, positions, strict=False)):
            players = before.snapshot()["players"]
            assert (row["step"], row["seat"], row["action"], row["verb"], row["target"]) == (
                step,
                seat,
                move.action,
                move.verb,
                move.target,
            )
            assert (row["role"], row["choices"]) == (players[seat]["role"], len(before.legal_actions()))
            assert row["target_role"] == (None if move.target is None else players[move.target]["role"])
            assert events[before.event_count]["step"] == step
            if game == "bang":
                assert row["lives"] == [max(each["life"], 0) for each in players]
                assert (row["hand_size"], row["turn"]) == (
                    len(players[seat]["hand"]),
                    before.view(0)["turns_ended"] + 1,
                )
            else:
                assert row["all_cash"] == [each["cash"] for each in players]
        assert len(decisions) == len(record.moves)
        assert trace.game(record.number, 9).states.tobytes() == positions[9].states.tobytes()
    assert len(trace.beliefs) == 4 * (trace.decisions["choices"] > 1).sum()
    assert trace.beliefs.select(pl.sum_horizontal(pl.selectors.float())).to_series().to_list() == pytest.approx(
        [1] * len(trace.beliefs), abs=1e-4
    )
    stored = experiments.trace(tmp_path / "g.jsonl", beliefs="heuristic")
    assert all(getattr(stored, name).equals(getattr(trace, name)) for name in TABLES[1:])
    assert stored.rows[:, :-2].equals(rows[:, :-2])


def test_a_folder_holds_the_same_tables_and_guards_other_files(tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.datasets.tracing.GAMES_AT_ONCE", 3)
    given = {"games": 7, "beliefs": "pretrained"}
    held = experiments.trace("million", **given)
    experiments.trace("million", games=2, out=tmp_path)
    experiments.trace("million", out=tmp_path, **given)
    stored = experiments.read_trace(tmp_path)
    assert all(getattr(stored, name).equals(getattr(held, name)) for name in TABLES)
    assert stored.game(6).winners == held.rows.filter(game=6, won=True)["seat"].to_list()
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(TABLES)
    (tmp_path / "events.parquet").write_text("mine")
    with pytest.raises(ValueError, match="another kind"):
        experiments.trace("million", out=tmp_path)


@pytest.mark.parametrize(
    ("game", "package", "positions"), [("bang", bang_env, DUELS), ("million", million_env, HEISTS)]
)
def test_games_start_from_the_positions_in_turn_and_are_stored_with_them(game, package, positions, tmp_path, renegade):
    given, files = {"positions": positions, "games": 6}, {"out": tmp_path / "r.parquet", "record": tmp_path / "g.jsonl"}
    rows, trace = experiments.match(game, **given, **files), experiments.trace(game, **given)
    assert rows.equals(trace.rows)
    openings = set()
    for number, seed, index in rows.filter(seat=0).select("game", "seed", "position").rows():
        opening = package.from_position(positions[number % 2], seed).snapshot()
        assert (index, trace.game(number, 0).snapshot()) == (number % 2, opening)
        assert (
            experiments.play_again(files["out"], number).moves == experiments.read_record(files["record"], number).moves
        )
        openings.add(json.dumps(opening))
    assert len(openings) == 6
    stored = experiments.trace(files["record"], out=tmp_path / "trace")
    assert stored.game(3).snapshot() == trace.game(3).snapshot()
    found = experiments.compare(game, "heuristic", "random", role=0, **given)
    assert found["first_rate"][0] == pytest.approx(rows.filter(seat=0)["win_share"].mean())
    (tmp_path / "p.json").write_text(json.dumps(positions[0]))
    assert (
        json.loads(renegade(f"match {game} --position p.json --games 2 --json")[1])["options"]["players"]
        == rows["players"][0]
    )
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
    assert (beliefs["snitch"].max(), beliefs["mastermind"].max(), beliefs["driver"].max() > 0) == (0, 0, True)


def test_an_option_that_the_positions_override_gives_a_warning():
    position = bang_env.new_game(seed=0).snapshot()
    with pytest.warns(UserWarning, match="bounty=0 has no effect"):
        experiments.match("bang", positions=position, bounty=0, games=1)
    with warnings.catch_warnings(action="error"):
        experiments.match("bang", positions=position, bounty=3, cards={"Beer": {"amount": 2}}, games=1)
