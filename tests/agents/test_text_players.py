import io
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import agents
import experiments
from agents.games import rules_of
from agents.text.human import Human
from agents.text.prompt import wording_of
from agents.text.replies import read_move, read_reply
from bang_env.display.glossary import UNDESCRIBED
from experiments.replay.load import read_record
from tabletop.core.moves import Action, Move
from tabletop.play.remarks import Speech
from tabletop.sim.game import Game

TABLES = [
    ("bang", {"players": 7, "characters": ["kit_carlson", "black_jack", "lucky_duke", "el_gringo", *["random"] * 3]}),
    ("bang", {"players": 8, "edition": "walking_dead", "expansion": True, "walkers": True, "official": True}),
    ("million", {"players": 7, "binding": False, "quick": True}),
    ("million", {"players": 5, "official": True, "quick": True}),
]
ACTIONS = [
    Action("end"),
    Action("play", "bang", place=2),
    Action("play", "bang", place=3),
    Action("play", "missed"),
    Action("play", "wells_fargo"),
    Action("offer", place=1, amount=3),
    Action("choose", role="driver"),
    Action("choose", amount=1),
    Action("power"),
    Action("power", place=2),
]
WEIGHED = "One idea is to play bang 2. That seems weak."
MOVES = [Move.of(number, action, 0, 5) for number, action in enumerate(ACTIONS)]


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("2", "play bang 2"),
        (" (3). ", "play bang 3"),
        ("I choose option 4", "play missed"),
        ("3. play bang 3", "play bang 3"),
        ("Play BANG! on seat 2", "play bang 2"),
        ("`Wells Fargo`", "play wells_fargo"),
        ("Missed!", "play missed"),
        ("I'll end my turn.", "end"),
        ("offer seat 1 $3M", "offer 1 3"),
        ("I choose the Driver", "choose driver"),
        ("choose 1", "choose 1"),
        ("power 2", "power 2"),
        ('{"reason": "not play bang 2", "move": "end"}', "end"),
        ("1. Seat 2 is hostile.\n2. I could end.\n\n**Move:** 3", "play bang 3"),
        ("Move: 2 (play bang 2)", "play bang 2"),
        ("Move: 3, since he shot me.\nMove:", "play bang 3"),
        ("<think>Move: 1</think>\nplay missed", "play missed"),
        ("It seems best to play bang 3 since he shot me.", "play bang 3"),
        ("Seat 3 shot me, so I will play bang 3.", "play bang 3"),
        ("I thought about play bang 2.\n\n<move>3</move>", "play bang 3"),
        ('Hm.\n```json\n{\n  "move": 3,\n  "reason": "not 2"\n}\n```', "play bang 3"),
        ("Move: 2\nNo, wait.\nFinal answer: 3", "play bang 3"),
        ("Move: 3\nReason: he shot me.", "play bang 3"),
        ("Move:\n3", "play bang 3"),
        ("Say: Move: 2\nMove: 3", "play bang 3"),
        ("Move: 3\nSay: no, I play bang 2", "play bang 3"),
        (f"{WEIGHED} So I will just end my turn.", "end"),
        (f"{WEIGHED} My move is play bang 4.", None),
        (f"{WEIGHED} <move>play bang 4</move>", None),
        (WEIGHED, None),
        ("One idea is to play bang 2.", None),
        ("Move: play bang 2. That seems weak.", None),
        ("Move: 2\nThat gives the game away.", None),
        ("Move: 2\nSay: hello\nOn second thought, no.", None),
        ("<move>2</move> Or perhaps not.", None),
        ('{"move": 2}\nBut he will dodge it.', None),
        ("Move: 2, since play bang 3 is better", None),
        ("Move: 2?", None),
        ("A tempting move: play bang 2", None),
        ("If he had no dodge, I would play bang 2", None),
        ("I hold beer, missed", None),
        ("My enemies are in seats 1, 3", None),
        ("I should avoid:\nplay bang 2", None),
        ("", None),
        ("0", None),
        ("11", None),
        ("-2", None),
        ("9" * 5000, None),
        ("Seat 2", None),
        ("I shoot seat 2 in the end", None),
        ("play bang 4", None),
        ("play bang 20", None),
        ("power 3", None),
        ("discard missed", None),
        ("2. end", None),
        ("Move: 2. end", None),
        ("Move: seat 2", None),
        ("Move: -", None),
        ("I should not play bang 2", None),
        ("play bang 2 or play bang 3", None),
        ("1. end\n2. play bang 2\n3. play bang 3", None),
        ("1. You are the sheriff", None),
        ("<think>play missed", None),
        ("Move: 2\n<think>no, that is wrong", None),
        ("Move: 2\nSay: Watch out!\n<move>3</move>", None),
        ("Move: 2\nSay: Watch out!\nSorry, I meant 3.", None),
        ("Move: 2\nSay: Watch out!\n3", None),
        ("Move: 2 Say: hi. Move: 3", None),
        ("Move: 2\nSince that shows my role, I'll go with 3.", None),
        ("Move: 2\nTo be safe, make that 3.", None),
        ("Move: 2, which would be foolish.", None),
        ("Do not <move>2</move>", None),
        ("Move: 1\nBackup Move: 2", None),
        ("Move: 1\nNext move: 2", None),
        ("Options:\n- Move: end\n- Move: play bang 2", None),
        ("Move: ~~2~~", None),
        ("I will play missed. Then I will end my turn.", None),
        ("With more life, I would play bang 2.", None),
        ("I will play bang on seat:\n4", None),
        ('{"move": 2, "revised_move": 3}', None),
        ('{"move": 2, "comment": "Actually no."}', None),
        ("**Recommended action:** play bang 2", "play bang 2"),
        ("I can't heal, so Move: 2", "play bang 2"),
        ('I should not heal\n{"move": 2, "action": "play bang 2"}', "play bang 2"),
        ("[THINK]maybe 4[/THINK]Move: 2<|im_end|>", "play bang 2"),
        ("Move: 2 \N{EN DASH} play bang 2", "play bang 2"),
        ("Move: 2, because he has no barrel", "play bang 2"),
        ("Seat 2 is dangerous so I will play bang 2.", "play bang 2"),
        (r"\boxed{\text{play bang 2}}", "play bang 2"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_clear_reply_is_read_and_an_unclear_one_is_not(reply, move):
    assert read_move(reply, MOVES) == move


@pytest.mark.parametrize(
    ("reply", "speech"),
    [
        ("Say: I am the outlaw\nNo, that gives me away.\nMove: 3\nSay: I am the deputy.", "I am the deputy."),
        ("Say: I am the outlaw\nNo, better to keep quiet.\nMove: 3", None),
        ('I could say: "I am the outlaw".\nMove: 3', None),
        ('Move: 3\nSay: "I am the deputy." (a lie: I am the outlaw)', "I am the deputy."),
        ('Move: 3\nSay:\n"Trust me."', "Trust me."),
        ("Move: 3\n**Say: Trust me.**\n## Rules\nAll must obey.", "Trust me."),
        ("Move: 3\nSay: Your move: 2", "Your move: 2"),
        ('Say: "hi" Move: 3', "hi"),
        ('Say: hi\n{"move": 3}', "hi"),
        ("Move: 3\nSay: " + "x" * 100_000, "x" * 2000),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_the_words_that_are_meant_for_the_table_are_said(reply, speech):
    assert read_reply(reply, MOVES) == ("play bang 3", "", speech)


def choices(game, options, every):
    """Some positions of a random game in which the mover has a choice."""
    position = Game.deal(rules_of(game, **options), 5)
    rng = np.random.default_rng(0)
    while not position.is_over:
        if len(position.legal_actions()) > 1 and rng.random() < 1 / every:
            yield position
        position.apply(rng.choice(position.legal_actions()))


@pytest.mark.parametrize(("game", "options"), TABLES)
def test_every_move_is_read_back_from_its_text_and_its_number(game, options):
    for position in choices(game, options, every=12):
        moves = position.legal_moves()
        stride = 1 + len(moves) // 8  # at most eight of them
        for index in range(0, len(moves), stride):
            move = moves[index]
            number = index + 1
            for reply in (move, str(number), f"Move: {number}. {move}"):
                assert read_move(reply, moves) == move


@pytest.mark.parametrize(("game", "options"), TABLES)
def test_neither_player_is_told_anything_hidden(game, options, monkeypatch, capsys):
    def told(position):
        """Built on the game itself, and not on the resampled one of a real turn, which would hide a leak."""
        turn = agents.Turn(position, np.random.default_rng(0), [Speech(1, 0, "Trust me.")])
        turn.world = position
        monkeypatch.setattr("sys.stdin", io.StringIO("help\nlog\n1\n"))
        Human().act(turn)
        agents.TextAgent(lambda prompt: None, events=None, talk=True, shuffle=True, retries=1).act(turn)
        return [call.prompt for call in turn.calls], capsys.readouterr().out

    worlds_that_differed = 0
    for position in choices(game, options, every=10):
        other = position.resample(position.current_seat, 1)
        assert told(position) == told(other)
        if position.snapshot() != other.snapshot():
            worlds_that_differed += 1
    assert worlds_that_differed > 5


def test_a_prompt_has_the_rules_the_view_the_events_and_the_moves():
    game = Game.deal(rules_of("bang", edition="walking_dead", bounty=7), 0)
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return "2"

    move = agents.choose(agents.TextAgent(model, events=2), game)
    (prompt,) = prompts
    seat = game.current_seat
    hand = [card.partition(":")[0] for card in game.view(seat)["hand"]]
    assert move == game.legal_moves()[1]
    for part in ("any savior draws 7", f"Seat {seat} (you): leader", f"hand: {', '.join(hand)}", f"\n2. {move}\n"):
        assert part in prompt
    assert f"({len(game.events()) - 2} earlier events are left out)\n-- seat {seat} starts a turn" in prompt
    assert all(f"\n{card}: " in prompt for card in hand)


@pytest.mark.parametrize("options", [{}, {"edition": "walking_dead", "expansion": True, "official": True}])
def test_every_card_and_character_has_help_in_its_editions_names(options):
    rules = rules_of("bang", **options)
    glossary = wording_of(rules).glossary(rules)
    assert {action.card for action in rules.actions} - glossary.keys() == {None, "hand"}
    assert {*rules.role_names, *rules.tally_labels["character"]} <= glossary.keys()
    text = " ".join([*glossary.values(), wording_of(rules).brief(rules)])
    assert UNDESCRIBED not in text
    has_classic_names = re.search("bang|sheriff|beer|outlaw", text) is not None
    is_classic = "edition" not in options
    assert has_classic_names == is_classic


@pytest.mark.parametrize("game", ["bang", "million"])
def test_retries_are_bounded_and_fallbacks_are_counted_by_seat(game):
    prompts = []

    def model(prompt):
        """Seat 0 answers at once, seat 1 when it is asked again, and the others never."""
        prompts.append(prompt)
        is_retry = "did not name" in prompt
        if "in seat 0." in prompt or ("in seat 1." in prompt and is_retry):
            return "1"
        return None

    options = {"max_turns": 8} if game == "bang" else {"quick": True, "laps": 0}
    seats = dict.fromkeys(range(3), agents.TextAgent(model, retries=2))
    rows = experiments.match(game, seats=seats, games=2, players=4, **options)
    calls = rows["bot_calls"].to_numpy().reshape(2, 4)  # [game, seat]
    fallbacks = rows["fallbacks"].to_numpy().reshape(2, 4)
    assert (calls.sum(0) > 0).tolist() == [True, True, True, False]
    assert (fallbacks == calls * [0, 0, 1, 0]).all()
    assert len(prompts) == (calls * [1, 2, 3, 0]).sum()


def write_text_bot(model):
    """Write `bot.py`, whose class `Mute` asks the model that has this source."""
    Path("bot.py").write_text(
        f"import agents\nclass Mute(agents.TextAgent):\n    def __init__(self):\n        super().__init__({model})\n"
    )


def test_a_match_reports_fallbacks(renegade):
    write_text_bot("lambda prompt: 7")
    assert "must return text" in renegade("match bang --table bot.py:Mute --games 1").errors
    write_text_bot("lambda prompt: 'Hm.'")
    line = "match bang --seat sheriff=bot.py:Mute --games 2 --max-turns 3"
    (row,) = json.loads(renegade(f"{line} --json").printed)["fallbacks"]
    assert row["agent"] == "bot.py:Mute"
    assert row["share"] == 1
    assert row["fallbacks"] == row["bot_calls"]
    assert "Fallbacks" in renegade(line).printed


@pytest.fixture
def play(renegade, monkeypatch):
    """A function that runs `renegade play` on typed lines, and returns what it printed and the game's record."""

    def run(flags, typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        Path("game.jsonl").unlink(missing_ok=True)
        code, printed, errors = renegade(f"play {flags} --record game.jsonl")
        assert code == 0
        assert errors == ""
        return printed, read_record("game.jsonl")

    return run


@pytest.mark.parametrize("flags", ["bang --as outlaw", "bang --edition walking_dead --walkers", "million --as 2"])
def test_a_person_plays_a_whole_game(play, flags):
    printed, record = play(f"{flags} --seed 3", "1\n" * 1000)
    seat = record.agents.index("human")
    assert record.outcome is not None
    assert set(record.agents) == {"human", "expert"}
    assert f"You {'won' if seat in record.winners else 'lost'}." in printed
    if "--as outlaw" in flags:
        assert record.game().view(seat)["role"] == "outlaw"
    log = [wording_of(record.rules).sentence(event) for event in record.game().events(seat)]
    unread = iter(line.strip() for line in printed.splitlines())
    for line in log:
        if len(line) < 38:  # a longer one may be wrapped
            assert line in unread  # this consumes the iterator, and so checks the order too


def test_typos_and_questions_make_no_move_and_quitting_saves(play, renegade):
    typed = "edn\n99\n\n\x1b[A\nhelp Wells Fargo\nhelp missd\nhelp end\nrules\nlog\nEND\nquit\n1\n"
    printed, record = play("bang --as sheriff --seed 3", typed)
    for answer in ("Did you mean 'end'?", "wells_fargo: Draw 3.", "Did you mean 'missed'?", "Saved"):
        assert answer in printed
    assert record.moves[0][1] == "end"
    assert record.outcome is None
    assert record.game().current_seat == record.agents.index("human")
    assert "unfinished" in renegade("replay game.jsonl").printed


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.slow
def test_the_end_of_input_and_ctrl_c_save_too(play):
    flags = "million --as 4 --seed 1"
    _, ended = play(flags, "")
    command = [sys.executable, "-c", "from experiments.cli import main; main()", "play", *flags.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        printed = b""
        while not printed.endswith(b"\n> "):
            more = process.stdout.read1()
            assert more, "It ended before it asked for a move."
            printed += more
        time.sleep(0.2)  # so that the signal finds it waiting for a line
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 0
    (saved,) = Path().glob("million-*.jsonl")
    assert ended.moves
    assert read_record(saved).moves == ended.moves


def test_the_terminal_does_not_give_away_roles_through_agents_or_the_seed(play):
    def printed(roles):
        flags = f"bang --roles sheriff,{roles} --seat renegade=heuristic:lurker --seed 987654"
        text, _ = play(flags, "help\nlog\ntable\n")
        return text

    assert printed("outlaw,outlaw,renegade") == printed("renegade,outlaw,outlaw")
    assert not re.search("lurker|987654", printed("outlaw,outlaw,renegade"))
