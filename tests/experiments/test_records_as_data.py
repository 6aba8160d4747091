import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

import experiments
from agents.pools import members as pools
from tabletop.play.game_records import writing_records

FILES = [str(Path("records/a.jsonl")), str(Path("records/b.jsonl"))]
MATCHES = [{"seats": {0: "random"}, "games": 3, "seed": 1}, {"seats": {2: "random"}, "games": 2, "seed": 2}]
both_readers = pytest.mark.parametrize("read", [experiments.trace, experiments.collect])


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file, given in zip(FILES, MATCHES, strict=True):
        experiments.match("million", record=file, **given)


def write_records(file, games):
    with writing_records(Path(file), games[0].rules, len(games), {}) as write:
        for game in games:
            write(game.lines())


def quit_after(record, moves):
    return dataclasses.replace(record, moves=record.moves[:moves], outcome=None, winners=[])


@pytest.mark.parametrize("given", ["records", Path("records"), FILES, tuple(map(Path, FILES))])
@pytest.mark.parametrize("out", [None, "trace"])
def test_games_get_distinct_numbers_and_say_where_they_are_from(given, out):
    trace = experiments.trace(given, beliefs="heuristic", out=out)
    origins = trace.rows.filter(seat=0).select("game", "file", "game_in_file").rows()
    assert origins == [(0, FILES[0], 0), (1, FILES[0], 1), (2, FILES[0], 2), (3, FILES[1], 0), (4, FILES[1], 1)]
    assert trace.settings["games"] == 5
    for number, file, number_in_file in origins:
        record = experiments.read_record(file, number_in_file)
        assert trace.game(number).states.tobytes() == record.game().states.tobytes()
    alone = experiments.trace(FILES[1], beliefs="heuristic")
    assert trace.beliefs.filter(game=4).drop("game").equals(alone.beliefs.filter(game=1).drop("game"))


def test_games_whose_numbers_do_not_collide_keep_them():
    write_records("later.jsonl", [dataclasses.replace(experiments.read_record(FILES[1]), number=70)])
    assert experiments.trace([FILES[0], "later.jsonl"]).rows.filter(seat=0)["game"].to_list() == [0, 1, 2, 70]


def test_dealt_games_go_with_games_from_positions():
    players = experiments.read_record(FILES[0]).rules.players
    experiments.match("million", positions={"round": 8, "players": [{}] * players}, games=1, record="records/c.jsonl")
    trace = experiments.trace("records")
    assert trace.game(5).states.tobytes() == experiments.read_record("records/c.jsonl").game().states.tobytes()
    assert trace.game(0).states.tobytes() == experiments.read_record(FILES[0]).game().states.tobytes()


def test_records_give_the_episodes_of_their_matches():
    how = {"encoder": "memory", "oracle": True, "teacher": "heuristic"}
    experiments.collect("records", **how).save("episodes.npz")
    episodes = experiments.Episodes.load("episodes.npz")
    first, second = (experiments.collect("million", **given, **how) for given in MATCHES)
    for name in ("observations", "masks", "actions", "returns", "seats", "steps", "roles", "oracle", "teacher_actions"):
        assert np.array_equal(getattr(episodes, name), np.concatenate([getattr(first, name), getattr(second, name)]))
    assert episodes.games.tolist() == [*first.games, *(second.games + 3)]
    assert episodes.games_in_file.tolist() == [*first.games, *second.games]
    assert episodes.files.tolist() == [0] * len(first) + [1] * len(second)
    assert episodes.file_names == FILES


def test_one_agents_seats_are_kept():
    episodes = experiments.collect("records", agent="random")
    assert episodes.seats[episodes.starts].tolist() == [0, 0, 0, 2, 2]
    of_match = experiments.collect("million", agent="random", **MATCHES[1])
    assert np.array_equal(of_match.observations, episodes.observations[episodes.files == 1])
    assert experiments.collect("records", agent="random", role=2).games_in_file.max() == 1
    assert len(experiments.collect("records", agent="random", role=1, teacher="heuristic")) == 0
    for given in ("records", "million"):
        with pytest.raises(ValueError, match=r"Unknown agent in these games: 'human'.*heuristic"):
            experiments.collect(given, agent="human")


def test_unfinished_games_are_traced_and_not_collected():
    record = experiments.read_record(FILES[0])
    write_records("records/ab.jsonl", [quit_after(record, 0), dataclasses.replace(quit_after(record, 9), number=1)])
    rows = experiments.trace("records").rows
    assert rows.filter(seat=0, outcome="undecided")["game"].to_list() == [3, 4]
    with pytest.warns(UserWarning, match="2 unfinished games are left out"):
        episodes = experiments.collect("records")
    assert np.unique(episodes.games).tolist() == [0, 1, 2, 5, 6]
    assert np.unique(episodes.files).tolist() == [0, 2]
    with pytest.raises(ValueError, match="No game in these records is finished"):
        experiments.collect("records/ab.jsonl")


def test_a_folder_passes_over_other_files_and_earlier_versions(capsys):
    experiments.match("million", games=1, seed=9, record=FILES[0], out="records/rows.parquet")
    Path("records/notes.jsonl").write_text('{"participant": 1}\n')
    Path("records/empty.txt").touch()
    Path("records/inner").mkdir()
    shutil.copy(FILES[1], "records/inner")
    shutil.copy(FILES[1], "records/.b.jsonl.tmp")
    Path(FILES[1]).write_text(Path(FILES[1]).read_text(), encoding="utf-16")
    capsys.readouterr()

    assert experiments.trace("records").rows.filter(seat=0)["file"].to_list() == [FILES[0], FILES[1], FILES[1]]
    notices = capsys.readouterr().err
    assert "if you list them: a.jsonl.1" in notices
    assert "not game records: notes.jsonl" in notices
    assert experiments.trace(["records", "records/a.jsonl.1"]).settings["games"] == 6


@both_readers
@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [("million", {"players": 7}, "players"), ("million", {"official": True}, "official"), ("bang", {}, "env_id")],
)
def test_other_rules_are_refused(read, game, options, cause):
    experiments.match(game, table="random", games=1, record="records/c.jsonl", **options)
    with pytest.raises(ValueError, match=rf"{cause} is .* in records.a\.jsonl, and .* in records.c\.jsonl"):
        read("records")


@both_readers
def test_bad_input_is_refused(read):
    Path("empty").mkdir()
    Path("cut").mkdir()
    Path("cut/a.jsonl").write_text("".join(Path(FILES[0]).read_text().splitlines(keepends=True)[:20]))
    causes = {
        "is empty": [],
        "holds no game record": "empty",
        "no record missing": "missing/",
        "given twice": ["records", FILES[0]],
        "holds a int": [FILES[0], 3],
        "not 3": 3,
        r"cut.a\.jsonl": "cut",
    }
    for cause, given in causes.items():
        with pytest.raises(ValueError, match=cause):
            read(given)
    with pytest.raises(ValueError, match="so seed, players cannot be given with it"):
        read("records", seed=1, players=5)


def test_recorded_games_of_the_test_pool_give_the_warning():
    member, *_ = pools.members("million", pools.TEST)
    experiments.match("million", table=member, games=1, record="pool.jsonl")
    with pytest.warns(UserWarning, match="test pool is held out"):
        experiments.collect("pool.jsonl")
