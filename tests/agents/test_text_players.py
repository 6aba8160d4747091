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
from bang_env.display.glossary import UNDESCRIBED
from experiments.replay.load import read_record
from tabletop.play.remarks import Speech
from tabletop.sim.game import Game

TABLES = [
    ("bang", {"players": 7, "characters": ["kit_carlson", "black_jack", "lucky_duke", "el_gringo", *["random"] * 3]}),
    ("bang", {"players": 8, "edition": "walking_dead", "expansion": True, "walkers": True, "official": True}),
    ("million", {"players": 7, "binding": False, "quick": True}),
    ("million", {"players": 5, "official": True, "quick": True}),
]


def choices(game, options, every):
    """Some positions of a random game in which the mover has a choice."""
    position = Game.deal(rules_of(game, **options), 5)
    rng = np.random.default_rng(0)
    while not position.is_over:
        if len(position.legal_actions()) > 1 and rng.random() < 1 / every:
            yield position
        position.apply(rng.choice(position.legal_actions()))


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
