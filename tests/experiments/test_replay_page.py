"""The replay page, in a real browser."""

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
from tests.layouts import SCREENS, layout_faults

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>{{ 7 * 7 }}"


def save_network(path, rules, seed=0):
    rng = np.random.default_rng(seed)
    tensors = {}
    for layer, shape in layer_shapes(Wiring(rules, "flat"), MESSAGE, 8).items():
        tensors[f"{layer}.weight"] = rng.normal(0, 0.1, shape)
        tensors[f"{layer}.bias"] = rng.normal(0, 0.1, shape[1:])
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
    errors = []
    requests = []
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
    assert errors == []
    assert set(requests) == {(tmp_path / "page.html").as_uri()}


def step_of(page):
    return int(page.inner_text("#counter").split()[1])


def press(page, *keys):
    """Press these keys, and return the step that the page then shows."""
    for key in keys:
        page.keyboard.press(key)
    return step_of(page)


def test_keys_and_mouse_step_and_scrub(show, bang):
    page = show(bang)
    last = len(bang.moves)
    assert press(page, "ArrowLeft") == 0
    assert press(page, "ArrowRight") == 1
    assert press(page, "PageDown") == 11
    assert press(page, "End") == last
    assert press(page, "ArrowRight") == last
    assert press(page, "PageUp") == last - 10
    assert press(page, "Home") == 0
    page.click("#last")
    assert page.locator(".seat.winner").count() == len(bang.winners)
    page.click("#back")
    assert step_of(page) == last - 1
    assert page.inner_text(".made .move") == bang.moves[-1][1]
    page.click("#scrubber")
    middle = step_of(page)
    assert abs(middle - last / 2) <= 1
    assert press(page, "ArrowRight") == middle + 1  # once, though the scrubber has the focus
    page.locator("#log li").last.click()
    assert step_of(page) == middle + 1
    page.click("#play")
    page.locator("#counter", has_text=f"Step {middle + 1} ").wait_for(state="detached")


def cards_shown(page, seat):
    return [chip.get_attribute("data-card") for chip in page.locator(f"#seat-{seat} .known-hand .chip").all()]


def test_a_seat_sees_its_own_knowledge_and_the_spectator_everything(show, bang):
    page = show(bang)
    game = bang.game(10)
    press(page, "PageDown")
    for seat, player in enumerate(game.snapshot()["players"]):
        assert page.inner_text(f"#seat-{seat} .role") == player["role"].title()
        assert cards_shown(page, seat) == [card.split(":")[0] for card in player["hand"]]
    viewer = (game.current_seat + 1) % 5
    page.locator("#viewers button").nth(viewer).click()
    players = game.view(viewer)["players"]
    assert any(each["hand_size"] > len(each["known_hand"]) for each in players)
    for seat, player in enumerate(players):
        assert page.text_content(f"#seat-{seat} .role") == (player["role"] or "role").title()
        assert page.inner_text(f"#seat-{seat} .hand-size") == str(player["hand_size"])
        assert cards_shown(page, seat) == [card.split(":")[0] for card in player["known_hand"]]
    assert page.locator(".agent").count() == 1
    assert page.locator(".move").count() == 0
    assert page.locator("#beliefs td").count() == 0


def test_a_secret_move_stays_secret_in_a_seats_log(show, million):
    page = show(million)
    (seat, move) = million.moves[0]
    press(page, "ArrowRight")
    assert f"Seat {seat} chooses the {move.role.title()} in secret" in page.inner_text("#log")
    press(page, str((seat + 1) % 4))
    assert f"Seat {seat} chooses a role in secret" in page.inner_text("#log")
    assert move.role not in page.inner_html(f"#seat-{seat}").lower()
    press(page, str(seat))
    assert f"You choose the {move.role.title()} in secret" in page.inner_text("#log")


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_networks_opinions_are_shown_at_its_choices(show, request, game):
    record = request.getfixturevalue(game)
    page = show(record)
    position = record.game(press(page, "1", "ArrowDown", "ArrowDown"))
    network = make_agent(record.agents[1], record.rules)
    expected = policy_output(network, record.rules, position.states, np.zeros(1, int))

    def shares(selector):
        return [float(text.rstrip("%")) / 100 for text in page.locator(selector).all_text_contents()]

    assert position.current_seat == 1
    shown_probs = dict(zip(page.locator(".move").all_text_contents(), shares(".chance"), strict=True))
    expected_probs = {move: expected.probs[0, move.action] for move in position.legal_moves()}
    assert shown_probs == pytest.approx(expected_probs, abs=0.001)
    assert float(page.inner_text(".value")) == pytest.approx(expected.values[0], abs=0.006)
    roles = page.locator("#beliefs thead th").count() - 1
    assert shares("#beliefs td") == pytest.approx(expected.roles[0, :, :roles].flatten(), abs=0.006)


def test_names_stay_text_and_an_unfinished_game_replays(show, million):
    page = show(dataclasses.replace(million, agents=[MARKUP] * 4, moves=million.moves[:5], outcome=None, winners=[]))
    assert page.inner_text("#seat-0 .agent") == MARKUP
    assert page.locator("img").count() == 0
    assert press(page, "End") == 5
    assert "unfinished" in page.inner_text("#question")


def annotations_in(page):
    data = re.search(r'type="application/json">(.*?)</script>', Path(page).read_text(encoding="utf-8"))[1]
    return list(json.loads(data)["thoughts"].values())


def test_a_policy_that_has_changed_or_gone_is_not_passed_off_as_the_player(renegade):
    save_network(Path("run"), rules_of("bang"))
    renegade("match bang --table run --games 1 --max-turns 3 --record game.jsonl")
    code, _, errors = renegade("replay game.jsonl")
    assert code == 0
    assert errors == ""
    played = annotations_in("game.html")
    assert played
    shutil.copytree("run", "kept")
    save_network(Path("run"), rules_of("bang"), seed=1)
    _, _, errors = renegade("replay game.jsonl")
    assert "Note: The probabilities and beliefs of 'run' are not shown: its policy has changed" in errors
    assert annotations_in("game.html") == []
    shutil.rmtree("run")
    _, _, errors = renegade("replay game.jsonl")
    assert "its policy is not here" in errors
    renegade("replay game.jsonl --table kept")
    assert annotations_in("game.html") == [annotation | {"agent": "kept"} for annotation in played]


@pytest.mark.parametrize("name", ["bot.py:Bot", "oracle:bot.py:Bot", "BOT.PY:Bot", "bot.py", "~nobody/x.y", "x" * 999])
def test_a_file_never_makes_a_bot_run(renegade, name):
    for file in ("bot.py", "BOT.PY"):
        Path(file).write_text("open('ran', 'w').close()")
    rows = experiments.match("bang", games=1, max_turns=2, record="game.jsonl", out="rows.parquet")
    dataclasses.replace(read_record("game.jsonl"), agents=[name] * 5, policies={name: "0"}).save("game.jsonl")
    head = experiments.read_header("rows.parquet") | {"table": name}
    rows.write_parquet("rows.parquet", metadata={"renegade-rl": json.dumps(head)})
    code, _, _ = renegade("replay game.jsonl")
    assert code == 0
    code, _, _ = renegade("replay rows.parquet")
    assert code == 2
    assert not Path("ran").exists()


def test_the_page_never_overwrites_its_record(renegade):
    renegade("match bang --games 1 --record game.html")
    _, _, errors = renegade("replay game.html")
    assert "must be different files" in errors
    assert read_record("game.html").outcome


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    file = tmp_path_factory.mktemp("walkers") / "game.jsonl"
    experiments.match("bang", edition="walking_dead", expansion=True, walkers=True, players=8, games=1, record=file)
    return read_record(file)


def test_every_event_is_in_the_log_and_a_click_on_one_shows_it_happen(show, walkers):
    page = show(walkers)
    events = walkers.game().all_events()
    press(page, "End")
    assert len(events) > 400
    assert page.locator("#log li").count() == len(events)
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
    assert step_of(page) == 10
    assert page.text_content("[aria-pressed=true]") == "Seat 3"
    page.goto(page.url.replace("step=10&seat=3", "step=7&seat=all"))
    page.locator("#counter", has_text="Step 7 ").wait_for()
    page.goto(page.url.replace("game=0", "game=5"))
    page.locator("#other-game", has_text="this page holds game 0").wait_for()


SCRUB = """() => {
    const scrubber = byId("scrubber");
    for (let change = 0; change < 320; change++) {
        scrubber.value = change % 7;
        scrubber.dispatchEvent(new Event("input"));
    }
}"""


def test_the_address_keeps_up_with_long_scrubbing(show, million):
    """Chromium ignores all changes of address for some seconds after 200 quick ones. `conftest.py` lets it."""
    page = show(million)
    page.evaluate(SCRUB)
    press(page, "3")
    assert page.evaluate("location.hash").endswith("seat=3")
    page.evaluate(SCRUB)
    step = press(page, "PageDown")
    page.wait_for_function("step => location.hash.includes(`step=${step}&`)", arg=step)
    page.reload()
    assert step_of(page) == step
    assert page.text_content("[aria-pressed=true]") == "Seat 3"


@pytest.mark.parametrize("viewer", ["e", "1"])
def test_a_line_of_the_log_stays_under_the_pointer_that_clicks_it(show, bang, viewer):
    page = show(bang)
    press(page, viewer, "End")
    for number in (60, 57, 30):
        line = page.locator("#log li").nth(number)
        line.scroll_into_view_if_needed()
        before = line.bounding_box()
        line.click()
        assert line.bounding_box() == before
    assert page.locator("#log li").nth(60).is_visible() == (viewer == "e")  # a seat does not know what is to come


@pytest.fixture(scope="module")
def crowded_million(tmp_path_factory):
    file = tmp_path_factory.mktemp("crowded") / "game.jsonl"
    experiments.match("million", players=8, official=True, quick=True, table="random", games=1, record=file)
    return read_record(file)


@pytest.mark.parametrize("game", ["walkers", "crowded_million"])
def test_the_table_the_controls_and_the_latest_line_are_in_view_and_cover_nothing(show, request, game):
    record = request.getfixturevalue(game)
    page = show(record)
    usual = page.viewport_size
    last = len(record.moves)
    found = {}
    for screen in SCREENS:
        page.set_viewport_size(screen)
        for step in [*range(0, last, last // 8), last]:
            page.evaluate("step => go(step)", step)
            found[screen["width"], step] = layout_faults(page, ".seat, .middle, #controls, #caption")
    page.set_viewport_size(usual)
    assert {where: faults for where, faults in found.items() if faults} == {}


def test_walkers_are_marked_at_the_table_and_their_turnings_on_the_timeline(show, walkers):
    page = show(walkers)
    turned = [event["seat"] for event in walkers.game().events() if event["event"] == "turned"]
    assert turned
    assert page.locator(".mark.turned").all_text_contents() == [f"W{seat}" for seat in turned]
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
    marks = page.locator(".mark:visible")
    every = lines.count()
    assert marks.count() == every > 1
    marks.first.click()
    press(page, "2")
    assert 0 < marks.count() == lines.count() < every
    press(page, "ArrowLeft")
    assert marks.count() == lines.count() == 0
    press(page, "End")
    assert marks.count() == lines.count() == every


def column_of(table, heading):
    """The cells under a heading of a round's summary, by seat."""
    headings, *rows = [line.split("\t") for line in table.inner_text().strip().splitlines()]
    return [row[headings.index(heading)] for row in rows]


def test_each_round_of_millions_ends_with_a_summary(show, million):
    page = show(million)
    start = million.game(0).view(0)
    end = million.game().view(0)
    press(page, "End")
    tables = page.locator("#log table")
    assert tables.count() == end["round"]
    assert page.inner_text("#round table") == tables.last.inner_text()

    gains_by_round = [column_of(table, "got") for table in tables.all()]
    for seat in range(4):
        gain = sum(int(re.sub("[$M]", "", gains[seat])) for gains in gains_by_round)
        assert gain == end["players"][seat]["cash"] - start["players"][seat]["cash"]

    chosen_roles = [move.role for _, move in sorted(million.moves[:4])]
    assert column_of(tables.first, "was") == chosen_roles
    press(page, "1")
    known_roles = million.game().view(1)["past_rounds"][0]["roles"]
    assert column_of(tables.first, "was") == [role or "?" for role in known_roles]


def test_the_last_heist_shows_each_role_once(show, million):
    page = show(million)
    press(page, "End")
    assert [seat.locator(".role").count() for seat in page.locator(".seat").all()] == [1, 1, 1, 1]


def test_a_lie_that_was_taken_back_is_still_a_lie(show, million):
    """The first to talk claims a false role, and then the true one. Everyone stays for the heist."""
    game = million.game(0)
    moves = []
    liar = game.current_seat
    claims = ["claim driver", "claim brute"]
    while game.view(0)["round"] == 1:
        legal = game.legal_moves()
        wanted = claims.pop(0) if game.current_seat == liar and claims and claims[0] in legal else None
        move = wanted or next(move for move in ("choose brute", "pass", "stay") if move in legal)
        moves.append((game.current_seat, move))
        game.apply(move)
    page = show(dataclasses.replace(million, moves=moves, outcome=None, winners=[]))
    press(page, str((liar + 1) % 4), "End")
    assert column_of(page.locator("#round table"), "claimed")[liar] == "driver (a lie), brute"
    assert page.locator(".seat .liar").count() == page.locator(f"#seat-{liar} .liar").count() == 1


def test_the_public_history_is_the_same_for_every_viewer(show, crowded_million):
    page = show(crowded_million)
    press(page, "End", "PageUp")
    public = page.inner_text("#history")
    assert " left" in public
    for seat in range(8):
        press(page, str(seat))
        assert page.inner_text("#history") == public


def test_a_click_on_a_seat_explains_its_character_and_cards(show, bang):
    page = show(bang)
    player = bang.game(0).view(2)["players"][2]
    page.click("#seat-2")
    assert page.locator("dialog .entry").count() == 2 + player["hand_size"]
    assert press(page, "ArrowRight", "Escape", "ArrowRight") == 1


def test_a_reply_stands_beside_its_move_and_talk_stays_text(show, tmp_path):
    talker = agents.TextAgent(lambda prompt: f"My secret plan.\nMove: 1\nSay: {MARKUP}", talk=True)
    experiments.match("million", seats={0: talker}, games=1, quick=True, record=tmp_path / "g.jsonl")
    record = read_record(tmp_path / "g.jsonl")
    page = show(record)
    step = min(record.replies)
    page.evaluate("step => go(step)", step)
    assert "My secret plan." in page.inner_text("#decision .reply")
    press(page, "1")
    assert "secret plan" not in page.inner_text("body")
    press(page, "ArrowRight")
    assert f'Seat 0 says, in their own words: "{MARKUP}"' in page.inner_text("#log")
