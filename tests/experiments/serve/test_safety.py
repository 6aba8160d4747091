import socket
import sys

import pytest

from experiments.serve import limits
from experiments.serve.offer import public_name
from experiments.serve.server import Server, Settings, opened
from tests.experiments.serve.servers import PATIENCE, bot, running
from tests.processes import run_python

GAME = {"game": "million", "table": "random"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "play.example.org", "Origin": "https://play.example.org"}, 200),  # a proxy that keeps the name
        ({"Origin": "https://play.example.org"}, 200),  # and one that does not
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "https://play.example.org.other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),  # DNS rebinding
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "["}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_only_our_own_pages_and_scripts_may_ask(client, headers, status):
    assert client.request("POST", "/api/games", GAME, headers).status == status


@pytest.mark.parametrize("page", ["/", "/play", "/study?PROLIFIC_PID=1"])
def test_another_site_may_link_to_a_page_which_may_run_only_our_files(client, page):
    reply = client.request("GET", page, headers={"Sec-Fetch-Site": "cross-site", "Referer": "https://other.example/"})
    assert reply.status == 200
    policy = reply.headers["content-security-policy"]
    assert "script-src 'self';" in policy
    assert "frame-ancestors 'none'" in policy


@pytest.mark.parametrize(
    "path",
    [
        "/static/table/frames.py",
        "/static/pages/../api.py",
        "/static/pages/%2e%2e/api.py",
        "/static/x/y.js",
        "/api/seats/x",
    ],
)
def test_there_is_nothing_else_to_get(client, path):
    reply = client.request("GET", path)
    assert reply.status == 404
    assert reply.error.startswith("There is no")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not JSON"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        (b"[" * 10_000, 400, "not JSON"),
        (b" " * 20_000, 413, "at most 16,384 bytes"),
        (b'{"game": "bang", "options": {"players": NaN}}', 422, "finite number"),
        ([], 422, "Expected a mapping"),
        ({}, 422, "game must be"),
        ({"game": "chess"}, 422, "Unknown game 'chess'"),
        ({"game": "bang", "options": []}, 422, "options must map"),
        ({"game": "bang", "options": {"players": 99}}, 422, "players must be"),
        ({"game": "bang", "options": {"game": "x", "self": 1}}, 422, "Unknown option"),
        ({"game": "bang", "people": 0}, 422, "people must be"),
        ({"game": "bang", "people": 6}, 422, "people must be"),
        ({"game": "bang", "role": "mayor"}, 422, "Unknown role"),
        ({"game": "bang", "role": ["outlaw"]}, 422, "role must be"),
        ({"game": "bang", "role": "deputy", "options": {"players": 4}}, 422, "has no deputy"),
        ({"game": "million", "role": "brute"}, 422, "nobody keeps a role"),
        ({"game": "bang", "name": "x" * 31}, 422, "at most 30 characters"),
        ({"game": "bang", "invite": "yes"}, 422, "invite must be"),
        ({"game": "bang", "table": ["expert"]}, 422, "Unknown agent"),
        ({"game": "bang", "table": "expert:search"}, 422, "Unknown agent"),
        ({"game": "bang", "table": bot("Erratic")}, 422, "Unknown agent"),
        ({"game": "bang", "table": "agents/pretrained/bang.safetensors"}, 422, "Unknown agent"),
        ({"game": "bang", "table": "openai:small"}, 422, "Unknown agent"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_bad_request_for_a_game_gets_a_clear_refusal(client, body, status, cause):
    reply = client.request("POST", "/api/games", body)
    assert reply.status == status
    assert cause in reply.error


def test_a_body_without_a_length_has_the_same_limit(client):
    chunks = b"5000\r\n" + b" " * 0x5000 + b"\r\n0\r\n\r\n"
    assert client.request("POST", "/api/games", chunks, {"Transfer-Encoding": "chunked"}).status == 413


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("expert:2", "expert:2"),
        ("/home/ann/runs/mine/", "mine"),
        ("secret/bots.py:Lurker", "Lurker"),
        ("secret/net.py:Net@secret/run", "Net"),
        ("secret/best.safetensors", "best"),
        ("openai:lab/small@http://127.0.0.1:1/v1,temperature=0", "small"),
    ],
)
def test_an_agents_label_has_no_folder_or_address(name, shown):
    assert public_name(name) == shown


def test_browsers_see_only_labels(tmp_path):
    with running(tmp_path, agents=[f"Wild Bill={bot('Erratic')}"]) as client:
        assert client.get("/api/offer")["games"][0]["agents"] == ["Wild Bill"]
        assert client.request("POST", "/api/games", {"game": "bang", "table": "heuristic"}).error == (
            "Unknown agent 'heuristic'. Choose from: Wild Bill."
        )


def test_no_token_or_address_is_stored_or_logged(tmp_path, capfd):
    with running(tmp_path) as client:
        request = {"game": "million", "people": 2, "invite": True}
        reply = client.request("POST", "/api/games", request, {"X-Forwarded-For": "203.0.113.9"})
        token = reply.json["seats"][0]["token"]
        invitation = client.get(f"/api/seats/{token}/frames")["status"]["invitation"].removeprefix("/play#join=")
        kept = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    logged = "".join(capfd.readouterr())
    assert len(token) == len(invitation) == 32
    for secret in (token, invitation, "203.0.113.9"):
        assert secret.encode() not in kept
        assert secret not in logged
    assert b"127.0.0.1" not in kept


def test_a_full_server_refuses_new_games_until_some_are_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_GAMES", 2)
    with running(tmp_path) as client:
        (player,) = client.new_game("million")
        client.new_game("million")
        reply = client.request("POST", "/api/games", {"game": "million"})
        assert reply.status == 429
        assert "limit of 2 open games" in reply.error
        assert player.move()["step"] > 0
        monkeypatch.setattr(limits, "IDLE_SECONDS", 0)
        client.inside(client.server.lobby.free_memory)
        assert client.new_game("million")

        monkeypatch.setattr(limits, "MAX_LINEUPS", 1)
        assert "1 different combinations" in client.request("POST", "/api/games", {"game": "bang"}).error


def test_headers_that_never_end_are_cut_off(client):
    host, port = client.url.removeprefix("http://").split(":")
    with socket.create_connection((host, int(port)), timeout=PATIENCE) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nCookie: ".ljust(limits.MAX_HEADER_BYTES + 1, b"a"))
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_a_flood_from_one_seat_or_one_address_is_refused(client, monkeypatch):
    for limit in ("SEAT_BURST", "NEW_GAMES_BURST"):
        monkeypatch.setattr(limits, limit, 2.5)
    for limit in ("SEAT_REQUESTS_A_SECOND", "NEW_GAMES_A_SECOND"):
        monkeypatch.setattr(limits, limit, 0.0001)
    flooding, other, _ = (client.new_game(**GAME)[0] for _ in range(3))  # this machine itself has no such limit
    replies = [client.request("GET", flooding.path) for _ in range(3)]
    assert [reply.status for reply in replies] == [200, 200, 429]
    assert int(replies[-1].headers["retry-after"]) > 0
    assert other.look()

    by_proxy = [{"X-Forwarded-For": f"203.0.113.{number}"} for number in (1, 1, 1, 2)]
    assert [client.request("POST", "/api/games", GAME, headers).status for headers in by_proxy] == [200, 200, 429, 200]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--agent exprt", "Unknown agent 'exprt'"),
        ("--agent a=random --agent A=heuristic", "Two agents would be shown as 'A'"),
        ("--port 70000", "--port must be"),
        ("--move-seconds 0", "--move-seconds must be"),
        ("--public-url example.org", "--public-url must have only a scheme and a host"),
        ("--study missing.toml", "There is no settings file"),
        ("--study missing.toml --agent random", "cannot use --agent with --study"),
    ],
)
def test_a_bad_command_line_is_refused(renegade, monkeypatch, flags, cause):
    monkeypatch.setattr(Server, "listen", lambda server: None)  # or a failure would never end
    result = renegade(f"serve --port 0 {flags}")
    assert result.code == 2
    assert cause in result.errors


def test_a_port_in_use_is_refused(client, tmp_path):
    port = int(client.url.rpartition(":")[2])
    with pytest.raises(ValueError, match="Cannot listen on"), opened(Settings(tmp_path, port=port)):
        pass


def test_without_the_extra_the_command_says_how_to_install_it(renegade, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = renegade("serve")
    assert result.code == 2
    assert 'pip install ".[serve]"' in result.errors


@pytest.mark.slow
def test_a_started_server_needs_neither_torch_nor_the_compiler(tmp_path):
    code = f"""
import gc, random, sys
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from experiments.serve import dealing
from tests.experiments.serve.servers import running, play_to_the_end

assert isinstance(dealing.rng, random.SystemRandom)  # outside the tests, no deal can be predicted
dealing.rng = random.Random(0)

def kernels():
    found = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {{(each.py_func.__qualname__, id(each), len(each.overloads)) for each in found if each.overloads}}

with running(Path({str(tmp_path)!r}), agents=[]) as client:
    before = kernels()
    for game, request in [("bang", {{"role": "outlaw"}}), ("million", {{"guided": True}}), ("million", {{}})]:
        (player,) = client.new_game(game, **request)
        player.client.request("GET", player.path + "/hint")
        play_to_the_end(player)
        player.frames("?after=0")
        assert client.request("GET", player.path + "/replay").status == 200
    print(sorted(name for name, *_ in kernels() - before), "torch" in sys.modules)
"""
    assert run_python(code).splitlines()[-1] == "[] False"
