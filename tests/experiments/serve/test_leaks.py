"""Nothing that a seat is sent depends on a secret."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from experiments.serve import knowledge, opponents
from experiments.serve.history import History
from tests.experiments.serve.servers import bot, running, until

GAMES = {
    "classic": ("bang", {}),
    "walkers": ("bang", {"edition": "walking_dead", "expansion": True, "walkers": True}),
    "million": ("million", {"binding": False}),
}


class ResampledHistory(History):
    """The same game as one seat knows it, with all else dealt again at every step."""

    def __init__(self, true, seat, seed):
        vars(self).update(vars(true))
        self._resample = lambda game: game.resample(seat, seed)
        self.game = self._resample(true.game)
        self._events = {}
        self._events_read = {}

    def positions(self, steps):
        return map(self._resample, super().positions(steps))


@contextmanager
def other_secrets(player, seed):
    """Swap the hands, the roles, the deck, the seed, the agents' names and the moves that the server holds."""
    live = player.live
    true = (live.history, live.setup, live.stored)
    live.history = ResampledHistory(live.history, player.seat, seed)
    live.setup = replace(live.setup, seed=seed, agents=["other"] * live.rules.players, table="other", policies={})
    live.stored = replace(live.stored, setup=live.setup, moves=[move._replace(action=0) for move in live.stored.moves])
    try:
        yield
    finally:
        live.history, live.setup, live.stored = true


def every_response(player):
    """The status and the body of each request that a seat can make without changing the game."""
    step = player.look()["step"]
    requests = [
        ("GET", "", None),
        ("GET", "/frames", None),
        ("GET", f"/frames?after={max(step - 4, 0)}", None),
        ("GET", "/hint", None),
        ("GET", "/replay", None),
        ("POST", "/moves", {"step": step, "move": "play dynamo"}),
        ("POST", "/moves", {"step": step + 1, "move": "pass"}),
        ("POST", "/answers", {"step": step, "answers": {}}),
        ("POST", "/start", None),
    ]
    replies = [player.client.request(method, player.path + path, body) for method, path, body in requests]
    return [(reply.status, reply.content) for reply in replies]


def differences(client, game, options, checks):
    """How many responses change with the secrets, over a game of two people who speak."""
    players = client.new_game(game, options=options, people=2, table="heuristic")
    client.inside(players[0].live._stop_clock)
    players[0].live.setup.move_seconds = None  # or `seconds_left` would change meanwhile
    found = 0
    for moves in range(3 * checks):
        movers = [player for player in players if player.look()["legal_moves"]]
        if not movers:
            break
        for player in players if moves % 3 == 0 else ():
            true = every_response(player)
            with other_secrets(player, seed=moves):
                found += sum(old != new for old, new in zip(true, every_response(player), strict=True))
        movers[0].move(say="Hello")
    return found


@pytest.mark.parametrize("name", GAMES)
def test_every_response_for_a_seat_is_unchanged_when_the_secrets_are_resampled(client, name):
    assert differences(client, *GAMES[name], checks=12) == 0


@pytest.mark.parametrize(
    "leak",
    [
        lambda live: live.setup.seed,
        lambda live: live.setup.agents,
        lambda live: live.game.snapshot()["deck"][0],
        lambda live: [live.game.view(seat)["role"] for seat in range(live.rules.players)],
        lambda live: live.game.all_events(),
        lambda live: [move.action for move in live.stored.moves],
    ],
    ids=["seed", "agents", "top card", "roles", "events", "moves"],
)
def test_that_test_catches_a_planted_leak(client, monkeypatch, leak):
    monkeypatch.setattr(knowledge, "_names", leak)
    assert differences(client, "bang", {"players": 8}, checks=3) > 0


def test_among_several_people_even_a_forced_move_is_asked_for(client):
    players = client.new_game(options={"players": 4, "without": ["missed", "beer"]}, people=4)
    forced = 0
    while movers := [player for player in players if player.look()["legal_moves"]]:
        seen = movers[0].look()
        shots = [move for move in seen["legal_moves"] if move.startswith("play bang")]
        after = movers[0].post("moves", {"step": seen["step"], "move": (shots or seen["legal_moves"])[0]}).json
        assert after["step"] == seen["step"] + 1
        forced += seen["legal_moves"] == ["pass"]
        if forced == 3:
            break
    assert forced == 3


def test_a_slow_agents_forced_move_waits_as_its_choices_do(tmp_path, monkeypatch):
    waits = []

    async def seem_to_think(self):
        waits.append(self)

    monkeypatch.setattr(opponents.Opponents, "seem_to_think", seem_to_think)
    with running(tmp_path, agents=[bot("Erratic")]) as client:
        (player,) = client.new_game(options={"without": ["missed"], "max_turns": 20})
        live = player.live
        while not until(player.look, lambda seen: seen["legal_moves"] or seen["is_over"])["is_over"]:
            player.move()
        positions = live.history.positions(range(live.step))
        forced = [game.current_seat for game in positions if len(game.legal_actions()) == 1]
        assert len(waits) == len(forced) - forced.count(player.seat) > 0


def test_the_hosts_role_does_not_show_in_the_guests_seats(client):
    """Were seats given out in order, the guest would always sit just after the host, or in the first free seat."""
    pairs = set()
    for _ in range(150):
        request = {"game": "bang", "options": {"players": 4}, "people": 2, "role": "renegade", "table": "random"}
        host, guest = client.post("/api/games", request)["seats"]
        pairs.add((host["seat"], guest["seat"]))
    assert len(pairs) >= 11  # of the 12


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "Unknown key 'seed'"),
        ({"seats": {"renegade": "random"}}, "Unknown key 'seats'"),
        ({"options": {"seed": 1}}, "Unknown option 'seed'"),
        ({"options": {"Roles": ["sheriff", "outlaw", "outlaw", "renegade"]}}, "roles would give away a secret"),
        ({"guided": True}, "for one person"),
    ],
)
def test_a_client_cannot_fix_a_secret(client, change, cause):
    reply = client.request("POST", "/api/games", {"game": "bang", "people": 2} | change)
    assert reply.status == 422
    assert cause in reply.error
