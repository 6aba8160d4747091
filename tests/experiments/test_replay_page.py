import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import agents
import experiments
from agents.games import rules_of
from agents.insight import policy_output
from agents.names import make_agent
from agents.network.files import write_policy
from agents.network.layers import MESSAGE, layer_shapes
from agents.network.wiring import Wiring
from experiments.replay import write_replay
from experiments.replay.load import read_record

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>{{ 7 * 7 }}"


def save_network(path, rules, seed=0):
    rng, tensors = np.random.default_rng(seed), {}
    for layer, shape in layer_shapes(Wiring(rules, "flat"), MESSAGE, 8).items():
        tensors |= {f"{layer}.weight": rng.normal(0, 0.1, shape), f"{layer}.bias": rng.normal(0, 0.1, shape[1:])}
    return write_policy(path, tensors, rules, "flat", "seats")


def recorded(folder, game, **options):
    """A game with a network in seat 1."""
    network = save_network(folder / "net.safetensors", rules_of(game, **options))
    experiments.match(game, seats={1: str(network)}, games=1, seed=2, record=folder / "game.jsonl", **options)
    return read_record(folder / "game.jsonl")


@pytest.fixture(scope="module")
def bang(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("bang"), "bang", edition="walking_dead", expansion=True, walkers=True)


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("million"), "million", quick=True, players=4)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(viewport={"width": 1366, "height": 850})
    yield page
    page.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a record's page. The page must raise nothing, and ask for no other file."""
    errors, requests = [], []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "request": lambda asked: requests.append(asked.url.partition("#")[0]),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(record):
        tab.goto(write_replay(record, tmp_path / "page.html").as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (errors, set(requests)) == ([], {(tmp_path / "page.html").as_uri()})


def step_of(page):
    return int(page.inner_text("#counter").split()[1])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return step_of(page)


def test_keys_and_mouse_step_and_scrub(show, bang):
    page, last = show(bang), len(bang.moves)
    keys = ["ArrowLeft", "ArrowRight", "PageDown", "End", "ArrowRight", "PageUp", "Home"]
    assert [press(page, key) for key in keys] == [0, 1, 11, last, last, last - 10, 0]
    page.click("#last")
    assert page.locator(".seat.winner").count() == len(bang.winners)
    page.click("#back")
    assert (step_of(page), page.inner_text(".made .move")) == (last - 1, bang.moves[-1][1])
    page.click("#scrubber")
    middle = step_of(page)
    assert abs(middle - last / 2) <= 1
    assert press(page, "ArrowRight") == middle + 1  # once, though the scrubber has the focus
    page.locator("#log li").last.click()
    assert step_of(page) == middle + 1
    page.click("#play")
    page.locator("#counter", has_text=f"Step {middle + 1} ").wait_for(state="detached")


def test_a_seat_sees_its_own_knowledge_and_the_spectator_everything(show, bang):
    page, game = show(bang), bang.game(10)
    press(page, "PageDown")
    assert page.locator(".seat .role").count() == 5
    for seat, player in enumerate(game.snapshot()["players"]):
        assert page.inner_text(f"#seat-{seat} .role") == player["role"]
        cards = page.locator(f"#seat-{seat} .row:has-text('hand') .card").all_text_contents()
        assert [re.match("[a-z_]+", card)[0] for card in cards] == [card.split(":")[0] for card in player["hand"]]
    viewer = (game.current_seat + 1) % 5
    page.get_by_role("button", name=f"Seat {viewer}").click()
    players = game.view(viewer)["players"]
    assert [page.inner_text(f"#seat-{seat} .role") for seat in range(5)] == [each["role"] or "?" for each in players]
    assert page.locator(".unseen").count() == sum(each["hand_size"] - len(each["known_hand"]) for each in players) > 0
    assert [page.locator(part).count() for part in (".agent", ".move", "#beliefs td")] == [1, 0, 0]


def test_a_secret_move_stays_secret_in_a_seats_log(show, million):
    page, (seat, move) = show(million), million.moves[0]
    secret = f"(seat {seat} chooses {move.role})"
    press(page, "ArrowRight")
    assert secret in page.inner_text("#log")
    press(page, str((seat + 1) % 4))
    assert f"(seat {seat} chooses a role)" in page.inner_text("#log")
    assert move.role not in page.inner_text(f"#seat-{seat}")
    press(page, str(seat))
    assert secret in page.inner_text("#log")


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_networks_opinions_are_shown_at_its_choices(show, request, game):
    record = request.getfixturevalue(game)
    page = show(record)
    position = record.game(press(page, "1", "ArrowDown", "ArrowDown"))
    expected = policy_output(
        make_agent(record.agents[1], record.rules), record.rules, position.states, np.zeros(1, int)
    )

    def shares(selector):
        return [float(text.rstrip("%")) / 100 for text in page.locator(selector).all_text_contents()]

    assert position.current_seat == 1
    assert dict(zip(page.locator(".move").all_text_contents(), shares(".chance"), strict=True)) == pytest.approx(
        {move: expected.probs[0, move.action] for move in position.legal_moves()}, abs=0.001
    )
    assert float(page.inner_text(".value")) == pytest.approx(expected.values[0], abs=0.006)
    roles = page.locator("#beliefs thead th").count() - 1
    assert shares("#beliefs td") == pytest.approx(expected.roles[0, :, :roles].flatten(), abs=0.006)


def test_names_stay_text_and_an_unfinished_game_replays(show, million):
    page = show(dataclasses.replace(million, agents=[MARKUP] * 4, moves=million.moves[:5], outcome=None, winners=[]))
    assert (page.inner_text("#seat-0 .agent"), page.locator("img").count()) == (MARKUP, 0)
    assert press(page, "End") == 5
    assert "unfinished" in page.inner_text("#question")


def annotations_in(page):
    data = re.search(r'type="application/json">(.*?)</script>', Path(page).read_text(encoding="utf-8"))[1]
    return list(json.loads(data)["thoughts"].values())


def test_a_policy_that_has_changed_or_gone_is_not_passed_off_as_the_player(renegade):
    save_network(Path("run"), rules_of("bang"))
    renegade("match bang --table run --games 1 --max-turns 3 --record game.jsonl")
    assert renegade("replay game.jsonl")[::2] == (0, "")
    played = annotations_in("game.html")
    shutil.copytree("run", "kept")
    save_network(Path("run"), rules_of("bang"), seed=1)
    assert "Note: The opinions of 'run' are not shown: its policy has changed" in renegade("replay game.jsonl")[2]
    assert annotations_in("game.html") == []
    shutil.rmtree("run")
    assert "its policy is not here" in renegade("replay game.jsonl")[2]
    renegade("replay game.jsonl --table kept")
    assert annotations_in("game.html") == [annotation | {"agent": "kept"} for annotation in played] != []


@pytest.mark.parametrize("name", ["bot.py:Bot", "oracle:bot.py:Bot", "BOT.PY:Bot", "bot.py", "~nobody/x.y", "x" * 999])
def test_a_file_never_makes_a_bot_run(renegade, name):
    for file in ("bot.py", "BOT.PY"):
        Path(file).write_text("open('ran', 'w').close()")
    rows = experiments.match("bang", games=1, max_turns=2, record="game.jsonl", out="rows.parquet")
    dataclasses.replace(read_record("game.jsonl"), agents=[name] * 5, policies={name: "0"}).save("game.jsonl")
    head = experiments.read_header("rows.parquet") | {"table": name}
    rows.write_parquet("rows.parquet", metadata={"renegade-rl": json.dumps(head)})
    assert (renegade("replay game.jsonl")[0], renegade("replay rows.parquet")[0]) == (0, 2)
    assert not Path("ran").exists()


def test_the_page_never_overwrites_its_record(renegade):
    renegade("match bang --games 1 --record game.html")
    assert "must be different files" in renegade("replay game.html")[2]
    assert read_record("game.html").outcome


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    file = tmp_path_factory.mktemp("walkers") / "game.jsonl"
    experiments.match("bang", edition="walking_dead", expansion=True, walkers=True, players=8, games=1, record=file)
    return read_record(file)


def test_every_event_is_in_the_log_and_a_click_on_one_shows_it_happen(show, walkers):
    page, events = show(walkers), walkers.game().all_events()
    press(page, "End")
    assert page.locator("#log li").count() == len(events) > 400
    line = page.locator("#log li").nth(40)
    line.click()
    assert "latest" in line.get_attribute("class")
    assert line.inner_text() in page.inner_text("#now")
    assert walkers.game(step_of(page) - 1).event_count <= 40 < walkers.game(step_of(page)).event_count


def test_the_address_holds_the_moment(show, bang):
    page = show(bang)
    press(page, "PageDown", "3")
    assert page.url.endswith("#game=0&step=10&seat=3")
    page.reload()
    assert (step_of(page), page.inner_text("[aria-pressed=true]")) == (10, "Seat 3")
    page.goto(page.url.replace("step=10&seat=3", "step=7&seat=all"))
    page.locator("#counter", has_text="Step 7 ").wait_for()
    page.goto(page.url.replace("game=0", "game=5"))
    page.locator("#other-game", has_text="this page holds game 0").wait_for()


@pytest.mark.parametrize("size", [(1280, 720), (375, 667)], ids=str)
@pytest.mark.parametrize("game", ["walkers", "million"])
def test_the_table_the_controls_and_the_latest_line_are_in_view_together(show, request, game, size):
    record = request.getfixturevalue(game)
    page, usual = show(record), request.getfixturevalue("tab").viewport_size
    page.set_viewport_size({"width": size[0], "height": size[1]})
    outside = """step => { go(step); const table = byId("table").getBoundingClientRect();
        return [...document.querySelectorAll(".seat, #middle, #controls, #now")].filter((each) => {
            const box = each.getBoundingClientRect(), end = each.closest("#table") ? table.bottom : innerHeight;
            return box.top < 0 || box.left < 0 || box.right > innerWidth || box.bottom > end + 1;
        }).map((each) => each.id) }"""
    found = {step: page.evaluate(outside, step) for step in [*range(0, len(record.moves), 25), len(record.moves)]}
    page.set_viewport_size(usual)
    assert not any(found.values()), found


def test_walkers_are_marked_at_the_table_and_their_turnings_on_the_timeline(show, walkers):
    page = show(walkers)
    turned = [event["seat"] for event in walkers.game().events() if event["event"] == "turned"]
    assert page.locator(".mark.turned").all_text_contents() == [f"W{seat}" for seat in turned] != []
    page.locator(".mark.turned").first.click()
    assert "walker" in page.inner_text(f"#seat-{turned[0]} .badge").lower()
    press(page, "ArrowLeft")
    assert page.locator(".badge").count() == 0


def test_beliefs_are_drawn_over_time_and_the_counts_are_explained(show, bang):
    page = show(bang)
    assert page.locator("#charts polygon").count() == 5 * 4
    assert page.locator("#believer option").count() == 6
    press(page, "2")
    assert page.locator("#believer option").all_text_contents() == ["seat 2"]
    assert "To harm a seat is" in page.inner_text("footer")


def test_a_seats_view_does_not_tell_of_later_turning_points(show, bang):
    page = show(bang)
    lines = page.locator("#milestones li:visible")
    assert (every := lines.count()) > 0
    press(page, "2")
    assert lines.count() == 0
    press(page, "End")
    assert lines.count() == every


def test_each_round_of_millions_ends_with_a_summary(show, million):
    page, last = show(million), million.game().view(0)
    press(page, "End")
    tables = [
        [row.split("\t") for row in each.inner_text().strip().splitlines()] for each in page.locator("#log table").all()
    ]
    assert len(tables) == last["round"]
    assert page.inner_text("#middle table") == page.locator("#log table").last.inner_text()
    gains = [sum(int(re.sub("[$M]", "", table[1 + seat][4])) for table in tables) for seat in range(4)]
    start = million.game(0).view(0)["players"]
    assert gains == [after["cash"] - before["cash"] for before, after in zip(start, last["players"], strict=True)]
    assert [row[2] for row in tables[0][1:]] == [move.role for _, move in sorted(million.moves[:4])]
    press(page, "1")
    seen = [row.split("\t")[2] for row in page.locator("#log table").first.inner_text().strip().splitlines()[1:]]
    assert seen == [role or "?" for role in million.game().view(1)["past_rounds"][0]["roles"]]


def test_a_reply_stands_beside_its_move_and_talk_stays_text(show, tmp_path):
    talker = agents.TextAgent(lambda prompt: f"My secret plan.\nMove: 1\nSay: {MARKUP}", talk=True)
    experiments.match("million", seats={0: talker}, games=1, quick=True, record=tmp_path / "g.jsonl")
    page = show(read_record(tmp_path / "g.jsonl"))
    step = min(read_record(tmp_path / "g.jsonl").replies)
    page.evaluate("step => go(step)", step)
    assert "My secret plan." in page.inner_text("#decision .reply")
    press(page, "1")
    assert "secret plan" not in page.inner_text("body")
    press(page, "ArrowRight")
    assert f'seat 0 says, in their own words: "{MARKUP}"' in page.inner_text("#log")
