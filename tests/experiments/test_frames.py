"""The words and data that the browser draws."""

import random
import re

import pytest

import bang_env
import million_env
from agents.games import rules_of
from bang_env.display import questions as bang_questions
from bang_env.state import QUESTIONS, EventKind, Step
from experiments.table.frames import frame_of, game_guide
from million_env.state import EventKind as MillionEvent
from million_env.state import Question
from tabletop.sim.game import Game
from tests import ROOT

WALKING_DEAD = {"edition": "walking_dead", "expansion": True}
VARIANTS = {
    "bang": [
        {"players": 7},
        {"players": 8, "official": True},
        {"players": 8, **WALKING_DEAD},
        {"players": 7, "walkers": True, "official": True, **WALKING_DEAD},
        {"players": 4, "simplified": True, "characters": "none"},
        {"role_counts": {"sheriff": 1, "renegade": 1}, "cards": {"beer": {"amount": 2}}, "deck": {"dynamite": 4}},
        {"role_counts": {"sheriff": 1, "outlaw": 2}, "open_roles": ["outlaw"], "max_turns": 6},
    ],
    "million": [{"players": 4, "laps": 0}, {"players": 8, "binding": False}, {"players": 7, "official": True}],
}
DRAWINGS = "".join((ROOT / "experiments/table" / file).read_text("utf-8") for file in ("icons.js", "portraits.js"))
ICONS = set(re.findall(r'^  "?([\w-]+)"?: ', DRAWINGS, re.MULTILINE))
NOT_PLAIN = re.compile(r"[_{}\[\]`]|None|seat \d|^You (is|was|\w+[^s]s)\b|!\.|  |\(s\)")


def frames(game, seat_of=lambda game: game.current_seat or 0, seed=0):
    """A frame at each step of a random game, with its view and its new events."""
    rng = random.Random(seed)
    told = 0
    while True:
        seat = seat_of(game)
        events = game.events(seat, max(told - 200, 0))
        earlier, new = events[: min(told, 200)], events[min(told, 200) :]
        moves = game.legal_moves() if seat == game.current_seat else []
        view = game.view(seat)
        yield frame_of(game.rules, view, new, moves, earlier=earlier, info=game.info()), view, new
        if game.is_over:
            return
        told = game.event_count
        legal = game.legal_moves()
        verb = rng.choice(sorted({move.verb for move in legal}))  # or Millions would be all proposals
        game.apply(rng.choice([move for move in legal if move.verb == verb]))


def texts_of(frame):
    yield from (frame["question"], frame["goal"], frame["table"]["status"], *frame["table"]["history"])
    yield from (line[key] for line in frame["events"] for key in ("text", "bubble", "flash") if key in line)
    yield from (move["label"] for move in frame["moves"])
    if frame["moves"]:
        yield from (frame["tip"], *frame["obstacles"].values())
    for player in frame["table"]["players"]:
        yield from (player["name"], *player["history"], *(tag["text"] for tag in player["tags"]))


def cards_of(frame):
    yield from (move["card"] for move in frame["moves"] if "card" in move)
    yield from (line["card"] for line in frame["events"] if "card" in line)
    for pile in frame["table"]["piles"]:
        yield from pile["cards"]


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_every_question_move_and_event_is_in_plain_words(name):
    texts = set()
    events_met = set()
    questions_met = set()
    for options in VARIANTS[name]:
        rules = rules_of(name, **options)
        terms = game_guide(rules)["terms"]
        for seed in range(6):
            for frame, view, events in frames(Game.deal(rules, seed), seed=seed):
                texts.update(texts_of(frame))
                events_met.update(event["event"] for event in events)
                questions_met.add(view["question"] and view["question"]["kind"])
                assert all(card["name"] in terms for card in cards_of(frame))
                clicks = {(str(move.get("card")), move.get("target"), move["label"]) for move in frame["moves"]}
                assert len(clicks) == len(frame["moves"])

    assert [text for text in texts if not text or NOT_PLAIN.search(text) or text[0].islower()] == []
    assert [text for text in texts if text.startswith("Decide:") or re.match(r"(@\d|You): ", text)] == []  # fallbacks
    assert [text for text in texts if re.search(r"Discard 0|Play 0|you \$0M now", text)] == []
    assert events_met == {kind.label for kind in (EventKind if name == "bang" else MillionEvent)}
    kinds = {kind.label for kind in (list(Step)[:QUESTIONS] if name == "bang" else Question)}
    assert questions_met >= kinds


def test_every_question_of_bang_has_its_words():
    assert set(bang_questions.QUESTIONS) == {step.label for step in list(Step)[:QUESTIONS]}


@pytest.mark.parametrize(("name", "options"), [(name, each) for name in VARIANTS for each in VARIANTS[name]])
def test_every_card_role_and_character_has_a_printed_name_an_icon_and_a_line(name, options):
    rules = rules_of(name, **options)
    guide = game_guide(rules)
    named = {action.card for action in rules.actions if action.card} | set(guide["roles"])
    assert guide["terms"].keys() >= named | set(rules.tally_labels.get("character", ()))
    for term in guide["terms"].values():
        assert term["title"][0].isupper()
        assert set(term["icon"].split(" ")) <= ICONS
        assert term["line"][0].isupper()
    texts = [term.get(key, "") for term in guide["terms"].values() for key in ("line", "help")]
    texts += [*guide["rules"], *(lesson["text"] for lesson in guide["lessons"])]
    assert [text for text in texts if NOT_PLAIN.search(text)] == []
    assert {icon for lesson in guide["lessons"] for icon in lesson["icons"]} <= ICONS


def test_a_cards_line_follows_the_house_rules():
    assert game_guide(rules_of("bang", cards={"beer": {"amount": 2}}))["terms"]["beer"]["line"] == "Gain 2 life."


def position(hands, tables=((), (), (), ()), deck=(), characters=("none",) * 4, **options):
    roles = ["sheriff", "outlaw", "outlaw", "renegade"] if not options else ["leader", "savior", "savior", "loner"]
    players = [
        {"role": role, "character": character, "hand": list(hand), "table": list(table)}
        for role, character, hand, table in zip(roles, characters, hands, tables, strict=True)
    ]
    return bang_env.from_position({"players": players, "deck": list(deck), "options": options})


def after(game, seat, *moves):
    """The seat's frame of the last of these moves."""
    for move in moves:
        told = game.event_count
        game.apply(move)
    legal = game.legal_moves() if game.current_seat == seat else []
    return frame_of(game.rules, game.view(seat), game.events(seat, told), legal, earlier=game.events(seat)[:told])


@pytest.mark.parametrize(
    ("cards", "options", "question"),
    [
        (("bang", "missed"), {}, "@0 shoots you with BANG! Play a Missed!, or lose 1 life."),
        (("attack", "evade"), {"edition": "walking_dead"}, "@0 shoots you with Attack! Play an Evade, or lose 1 life."),
    ],
)
def test_a_shot_is_a_plain_question(cards, options, question):
    shot, dodge = cards
    frame = after(position([[shot], [dodge], [], []], **options), 1, f"play {shot} 1")
    assert frame["question"] == question
    assert {move["label"] for move in frame["moves"]} == {
        "Lose 1 life",
        f"Play {dodge.title()}{'' if options else '!'}",
    }


def test_a_discard_says_how_many_cards_are_over_the_limit():
    frame = after(position([["bang"] * 7, [], [], []]), 0, "end")
    assert frame["question"].startswith("Discard 2 cards:")


def test_a_pass_says_what_was_declined():
    game = position([["beer"], [], [], []], characters=("none", "jesse_jones", "none", "none"))
    game.apply("end")
    assert after(game, 1, "pass")["events"][0]["text"] == "You do not use your power"


def test_a_check_says_what_it_was_for_and_how_it_went():
    tables = [[], ["barrel", "dynamite", "jail"], [], []]
    game = position([["bang"], [], [], []], tables, deck=["beer:6h", "missed:2s", "bang:ad"])
    lines = after(game, 1, "play bang 1")["events"] + after(game, 1, "end")["events"]
    assert [line["text"] for line in lines if line.get("cue") == "check"] == [
        "You check for Barrel, and draw the 6 of hearts: a heart, which counts as a dodge",
        "You check for Dynamite, and draw the 2 of spades: it goes off",
        "You check for Jail, and draw the A of diamonds: no heart, so the turn is lost",
    ]


@pytest.mark.parametrize("package", [bang_env, million_env])
def test_what_sets_the_pace_is_the_same_for_every_seat(package):
    def cues(seat):
        steps = frames(package.new_game(players=6, seed=3), lambda game: seat)
        return [[(line.get("cue"), line.get("seat")) for line in frame["events"]] for frame, _, _ in steps]

    assert cues(0) == cues(1) == cues(4)


def test_a_heist_marks_whoever_the_game_counts_as_lying():
    lies = [0] * 6
    heists = 0
    for frame, view, _ in frames(million_env.new_game(players=6, seed=1, laps=4), lambda game: 0):
        robbers = [robber for line in frame["events"] for robber in line.get("robbers", [])]
        lies_now = [player["lies_shown"] for player in view["players"]]
        caught = {seat for seat in range(6) if lies_now[seat] > lies[seat]}
        assert {robber["seat"] for robber in robbers if robber["lied"]} == caught
        lies = lies_now
        heists += bool(robbers)
    assert heists > 1
    assert sum(lies) > 0


def test_a_bonus_is_shown_only_for_a_role_that_somebody_can_choose():
    for players, is_in_play in ((5, False), (8, True)):
        loot = [{"amount": 8, "ante": 1, "symbol": "mastermind"}] * 8
        frame, _, _ = next(frames(million_env.new_game(players=players, seed=0, loot_deck=loot)))
        assert ("Mastermind" in frame["table"]["piles"][0]["cards"][0]["note"]) == is_in_play
        assert any("Mastermind" in line["text"] for line in frame["events"]) == is_in_play


def test_millions_words_an_offer_a_lie_and_the_end_of_the_talk_plainly():
    offers = set()
    questions = set()
    liars = []
    for frame, view, _ in frames(million_env.new_game(players=6, seed=1, laps=4, starting_cash=1)):
        has_cash = view["players"][view["seat"]]["cash"] > 0
        offers |= {(has_cash, move["card"]["name"]) for move in frame["moves"] if move["text"].startswith("offer")}
        questions.add(frame["question"])
        players = zip(frame["table"]["players"], view["players"], strict=True)
        liars += [shown for shown, player in players if player["lies_shown"] == 2]
    assert offers == {(True, "offer"), (False, "ask_to_leave")}
    assert "Your turn to talk. It may be your last in this round, because the Leader can end the talk." in questions
    assert {"text": "Has lied", "icon": "liar"} in liars[0]["tags"]
    assert "Made 2 claims that a heist showed to be false" in liars[0]["history"]


def test_the_first_paragraph_of_the_rules_has_what_a_newcomer_must_know():
    assert "the same role knock each other out" in game_guide(rules_of("million"))["rules"][0]
    assert (
        "rises as a Walker and changes sides" in game_guide(rules_of("bang", walkers=True, **WALKING_DEAD))["rules"][0]
    )
    assert "Walker" not in game_guide(rules_of("bang", **WALKING_DEAD))["rules"][0]


@pytest.mark.parametrize(("players", "roles"), [(4, 3), (5, 4)])
def test_the_first_lesson_teaches_only_the_roles_at_the_table(players, roles):
    lesson = game_guide(rules_of("bang", players=players))["lessons"][0]
    assert len(lesson["icons"]) == roles
    assert ("Deputy" in lesson["text"]) == (roles == 4)
