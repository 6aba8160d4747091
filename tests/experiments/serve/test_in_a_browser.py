"""The pages of `renegade serve`, in a real browser."""

import pytest

from agents.games import rules_of
from experiments.table.frames import game_guide
from tabletop.sim.game import Game
from tests.experiments.serve.browsing import Person, visiting
from tests.experiments.serve.servers import Player, running, until
from tests.experiments.test_frames import frames
from tests.layouts import SCREENS, layout_faults

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>@1"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def deal(page, title, **settings):
    """Start a game from the start page."""
    page.get_by_text(title, exact=True).last.click()
    for name, value in ({"size": "4", "agent": "heuristic"} | settings).items():
        page.select_option(f"#{name}", value)
    page.click("#deal")
    page.wait_for_url("**/play#*")


def check_result(client, person):
    """The page's result and log are those of the server's game."""
    player = Player(client, person.token)
    (frame,) = player.frames()["frames"]
    assert player.look()["is_over"]
    assert ("You win" in person.page.inner_text("dialog.result h2")) == (player.seat in frame["winners"])
    assert person.page.locator("#log p").count() == len(frame["events"])


def guided_game(client, game="bang"):
    """Its deal is fixed, and its person moves first."""
    (player,) = client.new_game(game, guided=True)
    return player, f"{client.url}/play#{player.token}"


def is_shot_at(seen):
    latest = seen["events"][-1]
    return (latest["event"], latest.get("card")) == ("play", "bang") and "play missed" in seen["legal_moves"]


def wait_for_step_after(page, step):
    page.wait_for_function("step => Number(document.body.dataset.step) > step", arg=step)


@pytest.mark.parametrize(("title", "role"), [("BANG!", "outlaw"), ("The Walking Dead, with Walkers", "loner")])
def test_a_whole_game_from_the_start_page_to_the_replay(browser, client, title, role):
    with visiting(browser, client.url) as person:
        page = person.page
        deal(page, title, role=role)
        assert page.inner_text("dialog h2") == f"Your role: {role.title()}"
        person.play_to_the_end()
        check_result(client, person)
        page.click("dialog >> text=Watch the replay")
        page.click("#last")
        assert page.locator("#table .role:not(.unknown)").count() == 4


def test_the_guided_game_of_millions_on_a_phone(browser, client):
    with visiting(browser, client.url, **PHONE) as person:
        page = person.page
        page.tap("text=Learn Millions")
        assert "Get rich" in page.inner_text("dialog h2")
        person.wait_until_asked()
        assert "Click a role" in page.inner_text(".coach")
        person.play_to_the_end()
        check_result(client, person)


def test_the_guided_games_introduction_names_its_roles_and_counts_all_its_pages(browser, client):
    with visiting(browser, client.url, **PHONE) as person:
        page = person.page
        page.tap("text=Learn BANG!")
        page.locator("dialog figcaption").first.wait_for()
        assert page.locator("dialog figcaption").all_inner_texts() == ["Sheriff", "Outlaw", "Renegade"]
        for number, label in enumerate(["Next", "Next", "Next", "Play"], start=1):
            page.get_by_text(f"{number} of 4", exact=True).wait_for()
            page.click(f"[open] .next:text-is('{label}')")
        page.wait_for_selector("body[data-step]")


def test_a_real_game_of_millions_opens_with_its_main_rule(browser, client):
    with visiting(browser, client.url) as person:
        person.page.get_by_text("Millions of Dollars", exact=True).last.click()
        person.page.click("#deal")
        assert "the same role knock each other out" in person.page.inner_text("dialog.lesson")


def with_few_turns(route):
    """Keeps a game short. The start page does not offer that."""
    request = route.request.post_data_json
    request["options"]["max_turns"] = 6
    route.continue_(post_data=request)


def test_two_people_play_at_one_table_and_their_words_stay_text(browser, client):
    with visiting(browser, client.url) as host:
        host.page.fill("#name", MARKUP)
        host.page.route("**/api/games", with_few_turns)
        deal(host.page, "BANG!", friends="1", role="sheriff")
        host.page.fill("#say", MARKUP)
        with visiting(browser, host.page.inner_text(".invitation"), **PHONE) as guest:
            guest.page.fill("dialog input", "Guest of honour")
            guest.page.click("text=Take a seat")
            guest.page.get_by_text(MARKUP).first.wait_for()
            while not (host.has_finished and guest.has_finished):
                until(lambda: host.click_once(waits=False) or guest.click_once(waits=False) or guest.has_finished)
            check_result(client, host)
            check_result(client, guest)
            assert "Guest of honour" in host.page.inner_text("#table")
            assert guest.page.text_content("#log").count(f'says, in their own words: "{MARKUP}"') == 1
            assert guest.page.locator("img").count() == host.page.locator("img").count() == 0


STUDY = """
title = "A study"
consent = '''First line.
<b>Second</b> line.'''
game = "bang"
games = 2
options = { players = 4, max_turns = 2 }
questions_at = [1]
completion_code = "THANKS42"
conditions.only = { table = "heuristic", role = "sheriff" }
"""


def test_a_study_from_consent_to_its_code(browser, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    with running(tmp_path / "data", study=tmp_path / "study.toml") as client:
        link = f"{client.url}/study?PROLIFIC_PID=abc123"
        with visiting(browser, link) as person:
            page = person.page
            page.locator("#agree").wait_for()
            assert page.inner_text("#consent-text") == "First line.\n<b>Second</b> line."
            page.click("#agree")
            page.click("#continue")
            step = person.wait_until_asked()
            page.goto(link)  # a participant who returns resumes
            page.click("#continue")
            assert person.wait_until_asked() == step
            person.play_to_the_end()
            assert page.get_by_text("Watch the replay").count() == 0
            page.click("dialog >> text=Continue the study")
            page.get_by_text("Game 2 of 2").wait_for()
            page.click("#continue")
            person.play_to_the_end()
            page.click("dialog >> text=Continue the study")
            page.locator("#code", has_text="THANKS42").wait_for()
            assert person.questions_answered == 2


def test_targets_light_up_and_the_keyboard_alone_shoots_one(browser, client):
    player, link = guided_game(client)
    targets = {f"seat-{move.split()[-1]}" for move in player.look()["legal_moves"] if move.startswith("play bang")}
    with visiting(browser, link) as person:
        page = person.page
        step = person.wait_until_asked()
        for key in ("ArrowRight", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        assert "Keep it for when you are shot." in page.inner_text("#detail")
        for key in ("Escape", "Tab", "Enter"):
            page.keyboard.press(key)
        assert {seat.get_attribute("id") for seat in page.locator(".seat.target").all()} == targets
        aimed_at = page.evaluate("document.activeElement.id")
        page.keyboard.press("Enter")
        wait_for_step_after(page, step)
        shot = next(event for event in player.look()["events"] if event["event"] == "play")
        assert (shot["card"], f"seat-{shot['target']}") == ("bang", aimed_at)


def test_a_reload_a_second_tab_and_a_double_click_lose_no_move_and_repeat_none(browser, client):
    player, link = guided_game(client)
    with visiting(browser, link) as person:
        first = person.page
        step = person.wait_until_asked()
        second = first.context.new_page()
        held_polls = []
        second.route("**/*wait=1", lambda route: held_polls.append(route))  # so that it falls behind
        second.goto(link)
        Person(second).wait_until_asked()

        first.click("#hand [data-card=schofield]")
        first.dblclick("#actions .move")  # End turn then appears in the same place
        wait_for_step_after(first, step)
        with second.expect_response("**/moves") as stale:
            second.click("text=End turn")
        assert stale.value.status == 409
        second.unroute("**/*wait=1")
        wait_for_step_after(second, step)

        first.reload()
        assert person.wait_until_asked() == Person(second).wait_until_asked() == player.look()["step"] == step + 1


def test_a_move_that_is_made_while_the_server_is_down_is_played_once_it_is_back(browser, tmp_path):
    with visiting(browser, "about:blank") as person:
        page = person.page
        with running(tmp_path) as client:
            player, link = guided_game(client)
            page.goto(link)
            step = person.wait_until_asked()
        page.dblclick("#hand [data-card=schofield]")
        page.locator("#notice", has_text="Your game is saved").wait_for()
        with running(tmp_path, port=int(client.url.rpartition(":")[2])):
            wait_for_step_after(page, step)
            page.locator("#notice").wait_for(state="hidden")
            assert player.look()["step"] == step + 1


def test_a_hint_can_be_followed(browser, client):
    player, link = guided_game(client)
    with visiting(browser, link) as person:
        step = person.wait_until_asked()
        hint = client.get(f"{player.path}/hint")["move"]
        person.page.click("text=Hint")
        with person.page.expect_request("**/moves") as sent:
            person.page.click("text=Do that")
        assert sent.value.post_data_json["move"] == hint
        wait_for_step_after(person.page, step)


def test_a_shot_is_drawn_from_its_seat_to_its_target_and_can_be_skipped(browser, client):
    player, link = guided_game(client)
    with visiting(browser, link, pace="Slow") as person:
        page = person.page
        step = person.wait_until_asked()
        page.evaluate("PACES.Slow = 1e5")  # so that the first event stays on show
        page.click("#hand [data-card=bang]")
        target = page.locator(".seat.target").first.get_attribute("id").removeprefix("seat-")
        page.click(f"#seat-{target}")
        page.locator(f".arrow.shot[data-from='{player.seat}'][data-to='{target}']").wait_for()
        assert page.inner_text(".played .card-title") == "BANG!"
        page.click("text=Skip ahead")
        wait_for_step_after(page, step)


def test_two_rows_of_buttons_hide_neither_the_advice_nor_a_seat_on_a_small_phone(browser, client):
    _, link = guided_game(client, "million")
    with visiting(browser, link, **PHONE) as person:
        page = person.page
        person.wait_until_asked()
        page.dblclick("#hand [data-card=driver]")
        page.get_by_text("Ask everyone's role").wait_for()
        assert page.evaluate("asking.scrollHeight - asking.clientHeight") < 2
        assert layout_faults(page, ".seat, .middle, #asking, #hand, #actions") == []


def test_a_heist_is_staged_with_its_liars_marked(browser, client):
    _, link = guided_game(client, "million")
    with visiting(browser, link, pace="Fast") as person:
        page = person.page
        person.wait_until_asked()
        page.evaluate("PACES.Fast = 1e-3")
        page.dblclick("#hand [data-card=driver]")
        page.click("text=Ask everyone's role")
        page.dblclick("#hand [data-card=brute]")
        page.click("[data-move=pass]")
        while not page.locator(".heist").count():
            page.locator("[data-move=reject], [data-move=stay], .heist").click()
        mine = page.locator(".robber", has_text="You")
        assert "Said Brute" in mine.inner_text()
        assert mine.locator(".liar").count() == 1


def test_the_shot_to_answer_and_the_end_of_the_log_stay_in_view_when_the_window_is_resized(browser, client):
    (player,) = client.new_game(options={"players": 8}, role="sheriff", table="heuristic")
    while not is_shot_at(seen := player.look()):
        if seen["is_over"]:
            (player,) = client.new_game(options={"players": 8}, role="sheriff", table="heuristic")
        else:
            player.move()
    with visiting(browser, f"{client.url}/play#{player.token}") as person:
        page = person.page
        person.wait_until_asked()
        page.set_viewport_size({"width": 1366, "height": 520})
        page.evaluate("dispatchEvent(new Event('resize'))")  # the browser's own may not have come yet
        assert page.locator(".arrow.shot").count() == 1
        assert page.evaluate("log.scrollTop") > 0
        assert page.evaluate("log.scrollHeight - log.scrollTop - log.clientHeight") < 2


def test_the_clock_takes_no_room_from_the_table_on_a_small_phone(browser, client):
    players = client.new_game("million", people=2)
    heights = set()
    for player in players:
        with visiting(browser, f"{client.url}/play#{player.token}", **PHONE) as person:
            person.page.wait_for_selector("body[data-step]")
            if player.look()["legal_moves"]:
                person.page.locator("#clock").wait_for()
            heights.add(person.page.evaluate("document.querySelector('header').offsetHeight"))
    assert len(heights) == 1


def test_someone_whose_time_runs_out_is_told_so(browser, tmp_path):
    with running(tmp_path, move_seconds=0.1) as client:
        first, _ = client.new_game("million", people=2, options={"quick": True})
        with visiting(browser, f"{client.url}/play#{first.token}") as person:
            person.page.locator("dialog.result").wait_for()
            assert "Your time ran out" in person.page.inner_text("#notice")


def test_a_link_that_names_no_seat_says_so(browser, client):
    with visiting(browser, f"{client.url}/play#mistyped") as person:
        person.page.get_by_text("Go to the start page").wait_for()
        assert person.page.inner_text("#question") == client.request("GET", "/api/seats/mistyped").error


# Shows a frame as if the server had sent it. The moves that are then made are gathered, and not sent.
SHOW = """([guide, frame]) => {
    Object.assign(scene, { guide, viewer: frame.table.mover });
    latest.names = frame.table.players.map(() => null);
    window.made = [];
    window.askAgain = () => ask({ frame, onMove: (move) => made.push(move.text) });
    askAgain();
}"""
TRY_ALL_CLICKS = """() => {
    window.fitTable = () => {};  // which would take most of the time
    const stages = [".playable, #actions [data-key], #actions .move", ".target, #actions .move", "#actions .move"];
    const explore = (path) => {
        askAgain();
        path.forEach((index, stage) => document.querySelectorAll(stages[stage])[index].click());
        const count = decision ? document.querySelectorAll(stages[path.length]).length : 0;
        for (let index = 0; index < count; index++) explore([...path, index]);
    };
    explore([]);
    return made;
}"""
WALKING_DEAD = {"edition": "walking_dead", "expansion": True, "walkers": True}
DRAWERS = ["negan", "eugene", "ezekiel", "glenn", "hershel", "axel", "abraham", "michonne"]


@pytest.fixture
def play_page(browser, client):
    _, link = guided_game(client)
    with visiting(browser, link) as person:
        person.wait_until_asked()
        person.page.evaluate("() => { window.receive = () => {}; }")  # or a poll that ends would redraw the real game
        yield person.page


def movers_frames(rules, seed):
    return [frame for frame, _, _ in frames(Game.deal(rules, seed), seed=seed) if frame["moves"]]


@pytest.mark.parametrize(
    ("game", "options"),
    [("bang", WALKING_DEAD | {"characters": DRAWERS}), ("million", {"players": 5, "binding": False})],
)
def test_every_legal_move_can_be_made_by_clicks(play_page, game, options):
    rules = rules_of(game, **options)
    guide = game_guide(rules)
    by_kinds = {}  # for each kind of move, the frame with the most moves
    met = [frame for seed in range(6) for frame in movers_frames(rules, seed)]
    for frame in sorted(met, key=lambda frame: len(frame["moves"])):
        for move in frame["moves"]:
            by_kinds[move["text"].split()[0], "target" in move, move["label"].split()[0]] = frame
    assert {verb for verb, _, _ in by_kinds} == {action.verb for action in rules.actions}
    for frame in {id(frame): frame for frame in by_kinds.values()}.values():
        play_page.evaluate(SHOW, [guide, frame])
        assert sorted(play_page.evaluate(TRY_ALL_CLICKS)) == sorted(move["text"] for move in frame["moves"])


# The titles that take more lines than they have words, with each card in the hand and on a pile.
BROKEN_TITLES = """([guide, names]) => {
    scene.guide = guide;
    fill(byId("hand"), names.map((name) => drawCard({ name })));
    document.querySelector(".middle").append(...names.map((name) => drawPile({ label: "", cards: [{ name }] })));
    const isBroken = (title) => {
        const text = document.createRange();
        text.selectNodeContents(title);
        return text.getClientRects().length > title.textContent.split(" ").length;
    };
    return [...document.querySelectorAll(".card-title")].filter(isBroken).map((title) => title.textContent);
}"""


def test_no_word_of_a_cards_title_is_broken(play_page):
    rules = rules_of("bang", **WALKING_DEAD)
    names = sorted({action.card for action in rules.actions if action.card})
    for screen in SCREENS:
        play_page.set_viewport_size(screen)
        assert play_page.evaluate(BROKEN_TITLES, [game_guide(rules), names]) == []


def test_nothing_covers_anything_at_any_size_of_table_or_screen(play_page):
    variants = [rules_of("bang", players=players, **WALKING_DEAD) for players in range(4, 9)]
    variants += [rules_of("bang", role_counts={"sheriff": 1, "outlaw": count}, sheriff_bonus=15) for count in (1, 2)]
    variants += [rules_of("million", players=players, official=True) for players in (4, 8)]
    # The longest table, as text, is about the fullest.
    fullest = [
        (game_guide(rules), max(movers_frames(rules, 0), key=lambda f: len(str(f["table"])))) for rules in variants
    ]
    found = {}
    for screen in SCREENS:
        play_page.set_viewport_size(screen)
        for number, guide_and_frame in enumerate(fullest):
            play_page.evaluate(SHOW, list(guide_and_frame))
            found[screen["width"], number] = layout_faults(
                play_page, "header, .seat, .middle, #asking, #hand, #actions"
            )
    assert {where: faults for where, faults in found.items() if faults} == {}
