import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from experiments.serve import api, limits, opponents
from experiments.serve.export import record_of
from experiments.serve.server import Settings, opened
from experiments.serve.store import FILE, read_game, snapshot
from tabletop.play.session import Session
from tests.experiments.serve import signals
from tests.experiments.serve.servers import Player, bot, play_to_the_end, running, until

SHORT = {"players": 4, "quick": True, "laps": 0}


@pytest.fixture(autouse=True)
def no_first_wait(monkeypatch):
    monkeypatch.setattr(opponents, "_FIRST_GUESS", 0)


@pytest.fixture
def stuck_bot():
    signals.may_answer.clear()
    yield bot("Stuck")
    signals.may_answer.set()


def record(player):
    live = player.live
    return record_of(live.stored, live.rules)


def test_all_that_a_response_shows_is_on_the_disk_by_then(tmp_path):
    with running(tmp_path) as client:
        (player,) = client.new_game("million")
        for _ in range(5):
            step = player.move()["step"]
            with snapshot(tmp_path) as database:
                assert len(read_game(database, 0).moves) == step


def test_a_game_resumes_with_an_agent_that_does_not_repeat_itself(tmp_path):
    signals.endings.clear()
    with running(tmp_path, agents=[bot("Erratic")]) as client:
        (player,) = client.new_game("million", options=SHORT)
        player.move(say="Hello")
        before = until(player.look, lambda seen: seen["legal_moves"])
    with running(tmp_path, agents=[bot("Erratic")]) as client:
        player = Player(client, player.token)
        assert player.look() == before
        play_to_the_end(player)
        until(lambda: len(signals.endings) == 3)
        # The bots have heard each speech once, whether it came before the restart or after.
        for count, words in enumerate(record(player).talk.values()):
            assert words in ("Hello", f"I have heard {count} speeches")
        assert "bots.py" not in client.request("GET", f"{player.path}/replay").content.decode()


def test_after_a_restart_the_agents_do_not_draw_their_first_random_numbers_again(tmp_path):
    with running(tmp_path) as client:
        (player,) = client.new_game("million")
        player.move()
    with running(tmp_path) as client:
        live = Player(client, player.token).live
        resumed = client.inside(live._agents_session)
        fresh = Session(live.opponents.lineup, resumed.people, resumed.seed)
    assert resumed._tables.streams.tobytes() != fresh._tables.streams.tobytes()


def test_a_game_is_paused_while_its_agent_is_not_on_offer(tmp_path, capsys):
    with running(tmp_path, agents=[bot("Batched"), "random"]) as client:
        (paused,) = client.new_game("million", table="Batched")
        (shipped,) = client.new_game("million", table="random")
        seen = until(paused.look, lambda seen: seen["legal_moves"])
    move = {"step": seen["step"], "move": seen["legal_moves"][0]}

    with running(tmp_path, agents=["heuristic"]) as client:
        assert f"paused 1 unfinished game against {bot('Batched')}" in capsys.readouterr().err
        assert Player(client, paused.token).status["paused"]
        assert "paused" in Player(client, paused.token).post("moves", move).error
        assert Player(client, shipped.token).move()["step"] > 0
    with running(tmp_path, agents=[bot("Batched")]) as client:
        assert Player(client, paused.token).post("moves", move).status == 200


def test_a_stand_in_moves_for_a_bot_that_raises(tmp_path, capsys):
    with running(tmp_path, agents=[bot("Broken")]) as client:
        (player,) = client.new_game("million", options=SHORT)
        play_to_the_end(player)
        played = record(player)
        assert {played.moves[step][0] for step in played.fallbacks} == {0, 1, 2, 3} - {player.seat}
    assert "my role is" in capsys.readouterr().err


def test_a_bot_that_hangs_holds_up_no_other_table(tmp_path, stuck_bot, monkeypatch):
    monkeypatch.setattr(api, "AGENTS_SECONDS", 0)
    with running(tmp_path, agents=[stuck_bot, "heuristic"]) as client:
        (waiting,) = client.new_game("million", table="Stuck")
        if waiting.look()["legal_moves"]:
            waiting.move()
        (other,) = client.new_game("million", options=SHORT, table="heuristic")
        play_to_the_end(other)
        assert waiting.look()["legal_moves"] == []
        signals.may_answer.set()
        assert until(lambda: waiting.look()["legal_moves"])


def test_a_stand_in_plays_on_for_a_bot_that_takes_too_long(tmp_path, stuck_bot, monkeypatch, capsys):
    monkeypatch.setattr(limits, "THINKING_SECONDS", 0.01)
    with running(tmp_path, agents=[stuck_bot]) as client:
        (player,) = client.new_game("million", options=SHORT)
        play_to_the_end(player)
        assert record(player).fallbacks
    assert capsys.readouterr().err.count("It took more than 0.01 seconds to move.") == 3  # once for each of its seats


def test_a_move_that_cannot_be_saved_is_refused_and_can_be_made_again(tmp_path):
    with running(tmp_path) as client:
        (player,) = client.new_game("million")
        seen = player.look()
        move = {"step": seen["step"], "move": seen["legal_moves"][0]}
        database = client.server.lobby.store.database
        client.inside(lambda: database.execute("PRAGMA query_only = ON"))
        assert player.post("moves", move).status == 503
        assert player.look() == seen
        client.inside(lambda: database.execute("PRAGMA query_only = OFF"))
        assert player.post("moves", move).status == 200


def test_a_move_whose_commit_fails_is_shown_to_nobody(tmp_path):
    def refuse_commits(action, what, *_):
        return sqlite3.SQLITE_DENY if (action, what) == (sqlite3.SQLITE_TRANSACTION, "COMMIT") else sqlite3.SQLITE_OK

    with running(tmp_path) as client:
        (player,) = client.new_game("million")
        seen = player.look()
        client.inside(lambda: client.server.lobby.store.database.set_authorizer(refuse_commits))
        assert player.post("moves", {"step": seen["step"], "move": seen["legal_moves"][0]}).status == 503
        assert player.look() == seen


def test_an_idle_game_leaves_memory_and_comes_back(tmp_path, monkeypatch):
    with running(tmp_path) as client:
        (player,) = client.new_game()
        before = player.look()
        first = player.live
        monkeypatch.setattr(limits, "IDLE_SECONDS", 0)
        client.inside(client.server.lobby.free_memory)
        assert player.live is not first
        assert player.look() == before


def test_a_game_without_a_move_for_a_day_is_abandoned(tmp_path):
    with running(tmp_path) as client:
        (player,) = client.new_game("million")
    with closing(sqlite3.connect(tmp_path / FILE)) as database, database:
        database.execute("UPDATE games SET active_at = ?", (time.time() - limits.ABANDON_SECONDS - 1,))
    with running(tmp_path) as client:
        player = Player(client, player.token)
        assert player.status["abandoned"]
        assert player.post("moves", {"step": player.look()["step"], "move": "choose brute"}).status == 409
        assert record(player).agents[player.seat] == "human:abandoned"


def test_a_second_server_on_the_same_folder_is_refused(tmp_path):
    def start_another():
        with opened(Settings(tmp_path, port=0)):
            pass

    with running(tmp_path), ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="Another server is using"):
        pool.submit(start_another).result()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 2", "schema version 2, which is too new"),
        ("PRAGMA application_id = 1", "is not a database of"),
    ],
)
def test_a_database_that_is_newer_or_not_ours_is_left_alone(tmp_path, statement, cause):
    with running(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        database.execute(statement)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(ValueError, match=cause), opened(Settings(tmp_path, port=0)):
        pass
    assert (tmp_path / FILE).read_bytes() == before


@pytest.mark.slow
def test_every_acknowledged_move_survives_a_kill():
    pytest.importorskip("psutil")
    from tools.server_load import measure

    run = measure(people=8, seconds=0.5, think=0)
    assert run["acknowledged_moves"] > 0
    assert run["lost_moves"] == 0
    assert run["games_not_resumed"] == 0
