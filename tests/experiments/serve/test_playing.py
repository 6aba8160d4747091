import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from experiments.serve import limits
from experiments.serve.export import record_of
from tests.experiments.serve.servers import Player, play_to_the_end, running, until

EDITIONS = ["bang", "walking_dead", "expansion", "walkers", "expansion_walkers", "million"]


def offered(client, edition):
    return next(entry for entry in client.get("/api/offer")["games"] if entry["id"] == edition)


def test_the_offer_lists_sizes_roles_and_agents(client):
    bang = offered(client, "bang")
    assert bang["sizes"] == [4, 5, 6, 7, 8]
    assert bang["roles"]["4"] == ["sheriff", "outlaw", "renegade"]
    assert bang["agents"] == ["expert", "pretrained", "heuristic", "random"]
    assert offered(client, "million")["roles"]["5"] == []


@pytest.mark.parametrize("edition", EDITIONS)
def test_a_whole_game_gives_the_seat_what_the_engine_would(client, edition):
    entry = offered(client, edition)
    (player,) = client.new_game(entry["game"], options=entry["options"] | {"players": 4}, table="expert", people=1)
    responses = [player.look()]
    while not responses[-1]["is_over"]:
        assert len(responses[-1]["legal_moves"]) > 1  # alone, nobody is asked about a forced move
        responses.append(player.move())

    live = player.live
    positions = list(record_of(live.stored, live.rules).positions())
    seat = player.seat
    for response in responses:
        game = positions[response["step"]]
        assert response == {
            "step": response["step"],
            "view": game.view(seat),
            "events": game.events(seat),
            "legal_moves": game.legal_moves(),
            "is_over": game.is_over,
        }


def test_frames_cover_each_step_and_each_event_once(client):
    (player,) = client.new_game("million")
    step = player.look()["step"]
    present = player.move(say="Trust me")["step"]
    frames = player.frames(f"?after={step}")["frames"]
    assert [frame["step"] for frame in frames] == list(range(step + 1, present + 1))
    assert frames[0]["events"][0]["words"] == "Trust me"
    assert [bool(frame["moves"]) for frame in frames] == [False] * (len(frames) - 1) + [True]

    (again,) = player.frames(f"?after={present}")["frames"]
    assert again["events"] == []
    assert "guide" in player.frames()


def test_a_chosen_role_is_dealt_at_any_seat(client):
    players = [client.new_game(options={"players": 4}, role="Outlaw", table="random")[0] for _ in range(60)]
    views = [player.look()["view"] for player in players]
    assert {view["role"] for view in views} == {"outlaw"}
    assert {view["seat"] for view in views} == {0, 1, 2, 3}


def test_a_move_that_is_sent_many_times_at_once_is_played_once(client):
    (player,) = client.new_game("million")
    seen = player.look()
    move = {"step": seen["step"], "move": seen["legal_moves"][0]}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: player.post("moves", move), range(8)))
    assert sorted(reply.status for reply in replies) == [200] + [409] * 7
    assert sum(move.milliseconds is not None for move in player.live.stored.moves) == 1


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"step": 10**6}, 409, "the game is at step"),
        ({"step": "0"}, 422, "step must be a whole number"),
        ({"step": None}, 422, "step must be a whole number"),
        ({"step": True}, 422, "step must be a whole number"),
        ({"move": "dance"}, 422, "illegal move"),
        ({"move": "\ud800"}, 422, "illegal move"),
        ({"move": 0}, 422, "move must be text"),
        ({"say": "a" * 1001}, 422, "the limit is 1,000"),
        ({"milliseconds": -1}, 422, "milliseconds must be"),
        ({"seat": 2}, 422, "Unknown key 'seat'"),
    ],
)
def test_a_bad_move_changes_nothing(client, change, status, cause):
    (player,) = client.new_game("million")
    seen = player.look()
    reply = player.post("moves", {"step": seen["step"], "move": seen["legal_moves"][0]} | change)
    assert reply.status == status
    assert cause in reply.error
    assert player.look() == seen


def test_only_the_mover_can_move_or_learn_the_legal_moves(client):
    waiting, mover = sorted(client.new_game("million", people=2), key=lambda player: len(player.look()["legal_moves"]))
    seen = mover.look()
    assert waiting.look()["legal_moves"] == []
    for move in (seen["legal_moves"][0], "dance"):
        reply = waiting.post("moves", {"step": seen["step"], "move": move})
        assert reply.status == 409
        assert reply.error == "It is not your turn."


def test_no_move_is_taken_after_the_end(client):
    (player,) = client.new_game(options={"max_turns": 1})
    play_to_the_end(player)
    assert player.post("moves", {"step": player.look()["step"], "move": "end"}).status == 409


def test_friends_join_by_the_invitation_and_the_last_starts_the_game(client):
    (host,) = client.new_game("million", people=3, invite=True, name="Ann")
    before = host.frames()
    assert before["status"]["empty_seats"] == 2
    assert host.look()["legal_moves"] == []
    path = "/api/invitations/" + before["status"]["invitation"].removeprefix("/play#join=")

    guest = Player(client, client.post(path, {"name": "<b>Bo\n"})["token"])
    assert guest.status["invitation"] is None
    assert guest.post("start").status == 403
    # The change came before this poll did, and the revision keeps it from being missed.
    assert host.frames(f"?after=0&wait=1&revision={before['revision']}")["status"]["empty_seats"] == 1

    last = Player(client, client.post(path)["token"])
    assert sorted(filter(None, host.frames()["names"])) == ["<b>Bo", "Ann", "Guest"]
    assert client.request("POST", path, {}).status == 409
    assert sum(bool(player.look()["legal_moves"]) for player in (host, guest, last)) == 1


def test_the_host_can_give_the_empty_seats_to_agents(client):
    (host,) = client.new_game("million", people=3, invite=True)
    assert host.post("start").json["legal_moves"]
    assert host.post("start").status == 409
    assert host.live.setup.agents.count("expert") == 4
    assert host.status["seconds_left"] is None


def test_a_long_poll_answers_when_somebody_else_moves(client):
    waiting, mover = sorted(client.new_game("million", people=2), key=lambda player: len(player.look()["legal_moves"]))
    step = waiting.look()["step"]
    with ThreadPoolExecutor(1) as pool:
        poll = pool.submit(waiting.frames, f"?after={step}&wait=1")
        until(lambda: waiting.live._watchers)
        after = mover.move()
        assert poll.result()["step"] == after["step"]


def test_a_hint_is_a_legal_move_and_is_counted(client):
    (player,) = client.new_game("million")
    hints = {client.get(f"{player.path}/hint")["move"] for _ in range(3)}
    assert len(hints) == 1
    assert hints <= set(player.look()["legal_moves"])
    live = player.live
    assert record_of(live.stored, live.rules).people[0].hints == 1
    play_to_the_end(player)
    assert record_of(live.stored, live.rules).agents[player.seat] == "human:hinted"


@pytest.mark.parametrize("edition", ["bang", "walkers", "million"])
def test_the_guided_game_is_short_and_its_hints_win_it(client, edition):
    entry = offered(client, edition)
    (player,) = client.new_game(entry["game"], options=entry["options"], guided=True)
    assert player.status["guided"]
    seen = player.look()
    moves = 0
    while not seen["is_over"]:
        seen = player.post("moves", {"step": seen["step"], **client.get(f"{player.path}/hint")}).json
        moves += 1
    assert player.seat in player.live.game.winners
    assert 10 <= moves < 30


def test_after_moves_of_ones_own_the_guided_games_hints_waste_no_shot_and_still_win(client):
    (player,) = client.new_game("bang", guided=True)
    own_cards = ["schofield", "bang", "gatling"]
    seen = player.look()
    moves = 0
    while not seen["is_over"]:
        playable = [move for move in seen["legal_moves"] if own_cards and move.startswith(f"play {own_cards[0]}")]
        if playable:
            move = playable[0]
            own_cards.pop(0)
        else:
            move = client.get(f"{player.path}/hint")["move"]
        can_shoot = any(legal.startswith("play bang") for legal in seen["legal_moves"])
        assert not (move == "end" and can_shoot)
        seen = player.post("moves", {"step": seen["step"], "move": move}).json
        moves += 1
    assert own_cards == []
    assert player.seat in player.live.game.winners
    assert moves < 40


def test_the_replay_opens_only_at_the_end_and_may_run_only_its_own_scripts(client):
    (player,) = client.new_game(options={"max_turns": 3}, role="sheriff", table="heuristic")
    assert client.request("GET", f"{player.path}/replay").status == 409
    play_to_the_end(player)
    page = client.request("GET", f"{player.path}/replay")
    assert page.content.startswith(b"<!DOCTYPE html>")
    assert re.search(r"script-src( 'sha256-[^']+')+;", page.headers["content-security-policy"])


def test_an_agent_takes_over_from_somebody_whose_time_runs_out(client):
    idle, keen = sorted(client.new_game("million", people=2), key=lambda player: -len(player.look()["legal_moves"]))
    step = idle.look()["step"]
    assert 0 < idle.status["seconds_left"] <= 180
    live = idle.live
    client.inside(live.take_over)  # as its clock does

    assert idle.status["taken_over"]
    assert "taken over" in idle.post("moves", {"step": idle.look()["step"], "move": "pass"}).error
    play_to_the_end(keen)
    record = record_of(live.stored, live.rules)
    assert record.agents[idle.seat] == "human:taken_over"
    assert record.agents[keen.seat] == "human"
    assert {person.seat: person.taken_over_at for person in record.people} == {idle.seat: step, keen.seat: None}


def test_the_clock_runs_without_any_request(tmp_path):
    with running(tmp_path, move_seconds=0.1) as client:
        live = client.new_game("million", people=2)[0].live
        until(lambda: live.game.is_over)
        assert record_of(live.stored, live.rules).agents.count("human:taken_over") == 2


def test_an_endless_game_is_abandoned(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MOVES", 3)
    (player,) = client.new_game("million")
    while player.look()["legal_moves"]:
        player.move()
    assert player.look()["step"] == 3
    assert player.status["abandoned"]
