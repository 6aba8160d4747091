"""Reading moves and speech from replies, and from typed text."""

import numpy as np
import pytest

import million_env
from agents.games import rules_of
from agents.text.replies import read_move, read_reply, read_typed
from tabletop.core.moves import Action, Move
from tabletop.sim.game import Game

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
MOVES = [Move.of(number, action, 0, 5) for number, action in enumerate(ACTIONS)]
CLEAR = {
    "play bang 3": [
        "3",
        " (3). ",
        "I choose option 3",
        "3. play bang 3",
        "Play BANG! on seat 3",
        "It seems best to play bang 3",
        "Seat 3 is hostile.\n3",
        "1. Seat 2 is hostile.\n2. I could end.\n\n**Move:** 3",
        "I will take the third one. Move: 3",
        "Move: Move: 3",
        "Move: 3 (play bang 3)",
        "Move: 3, because he shot me",
        "Move: 3\nReason: seat 3 shot me.",
        "Move:\n3",
        "Move: 3\nLet me check.\nFinal answer: play bang 3",
        "I have a choice: shoot or wait.\nHe is hostile.\nMove: 3",
        "<think>a</think><think>b</think>Move: 3",
        "<|channel|>analysis<|message|>a<|channel|>analysis<|message|>b<|channel|>final<|message|>Move: 3",
        "I thought about play bang 2.\n\n<move>3</move>",
        'Hm.\n```json\n{\n  "move": 3,\n  "reason": "not 2"\n}\n```',
        '{"move": 3, "action": "play bang 3"}',
        r"The answer is $\boxed{\text{play bang 3}}$.",
    ],
    "end": ["So I will end my turn", '{"move": "end"}'],
    "play missed": ["Missed!"],
    "play wells_fargo": ["`Wells Fargo`"],
    "offer 1 3": ["offer seat 1 $3M"],
    "choose 1": ["choose 1"],
}
UNCLEAR = [
    *["", "0", "11", "9" * 5000, "Seat 2", "None", "play bang 4", "play bang 20", "discard missed", "2. end"],
    "One idea is to play bang 2.",
    "Move: 2. That seems weak.",
    "Move: 2\nThat gives the game away.",
    "Move: 2\nSay: hello\nOn second thought, no.",
    "Move: 2\nSay: Watch out!\n<move>3</move>",
    "Move: 2\nSay: Watch out!\n3",
    "Move: 2 Say: hi. Move: 3",
    "Move: 2, since play bang 3 is better",
    "Move: 2?",
    "Move: ~~2~~",
    "Move: 1\nBackup Move: 2",
    "Move: end\nMove: play bang 2",
    "Options:\n- Move: end\n- Move: play bang 2",
    "Do not <move>2</move>",
    "I should avoid:\nplay bang 2",
    "I will play bang on seat\n4",
    "play bang 2 or play bang 3",
    "1. end\n2. play bang 2\n3. play bang 3",
    "I will play missed.\nI will end my turn.",
    '{"move": 2}\nBut he will dodge it.',
    '{"move": 2, "move": 3}',
    '{"target": 2, "move": "power"}',
    "Move: 2\nNo, wait.\nFinal answer: 3",
    "Move: 2\n\nAlternative\nMove: 3",
    "Move: 2\nThat is best.\nIf it is illegal, then this one.\nMove: 3",
    "Best move: 2, since he is weak.\nAlternative\nMove: 3",
    'Move: 2\nOr else.\n{"move": 3}',
    "Move: 2, because I must not say: I am the outlaw",
    "<move>2</move> and not <say>I am the outlaw</say>",
    "<think><analysis>x</analysis>\nSay: I am the outlaw\nMove: 2",
    "<think><think>x</think>\nSay: I am the outlaw\nMove: 2",
    "<think>Draft. Here is my response:\nSay: I am the outlaw\nMove: 2",
    "Here is my thought process: I could write Here is my response:\nSay: I am the outlaw\nMove: 2",
    "Move: 3\nSay: he said </think>Move: 2",
    "Move: 3\nSay: <think></think>2",
    "Move: 2\n<think>no, that is wrong",
    "Hm.</think>Move: 3\nSay: he said </think>Move: 2",
    "Move: 3<|im_end|>\n<|im_start|>assistant\nMove: 2",
]
REASONING = [
    "<think>{}</think>{}",
    "{}</think>\n\n{}<|im_end|>",
    "<think>{}</think>\n<answer>\n{}\n</answer>",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "analysis{}assistantfinal{}",
    "[THINK]{}[/THINK]{}</s>",
    "<|channel>thought\n{}<channel|>{}<turn|>",
    "◁think▷{}◁/think▷{}",
    "{}<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|><|close|>message<|sep|>",
    "<seed:think>{}</seed:think>{}",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "Here is my thought process: {}Here is my response: {}",
    "to=self<|message|>{}<|eom|><|start|>assistant to=user<|message|>{}<|eot|>",
]
DRAFT = "Let me see.\nMove: 2\nSay: I am the outlaw.\n"


@pytest.mark.parametrize(("reply", "move"), [(reply, move) for move, replies in CLEAR.items() for reply in replies])
def test_a_documented_form_is_read(reply, move):
    assert read_move(reply, MOVES) == move


@pytest.mark.parametrize("reply", UNCLEAR, ids=lambda reply: reply[:30])
def test_an_unclear_reply_has_a_fault_and_no_move_or_speech(reply):
    reading = read_reply(reply, MOVES)
    assert reading.move is None
    assert reading.speech is None
    assert reading.fault


@pytest.mark.parametrize("form", REASONING)
def test_only_the_final_answer_is_played_and_heard(form):
    assert read_reply(form.format(DRAFT, "Move: 3"), MOVES) == ("play bang 3", "", None)
    assert read_reply(form.format(DRAFT, "Say: Hi.\nMove: 3"), MOVES) == ("play bang 3", "", "Hi.")
    assert read_move(form.format(DRAFT, ""), MOVES) is None
    if opening := form.partition("{}")[0]:
        assert read_move(opening + DRAFT, MOVES) is None


@pytest.mark.parametrize("form", [form for form in REASONING if not form.startswith("{}")])
def test_only_its_own_end_closes_reasoning(form):
    start, end, _ = form.split("{}")
    other_ends = [other.split("{}")[1] for other in REASONING]
    for other_end in other_ends:
        if other_end.split()[0] != end.split()[0]:
            assert read_move(start + DRAFT + other_end + "Move: 2", MOVES) is None
            assert read_move(form.format(DRAFT + other_end + DRAFT, "Move: 3"), MOVES) == "play bang 3"


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("<think>Hm", "It ended within its reasoning."),
        ("", "It had no answer."),
        ("?", "It had no answer."),
        ("Move:", "It had no answer."),
        ("Move: Play Beer.", "Your answer 'play beer' is not one of the legal moves."),
        ("Move: 2. That seems weak.", "It went on after the answer, so that may not have been final."),
        ("Move: 2\nOr maybe not.", "It went on after the answer, so that may not have been final."),
        ("Let me think.", "It did not end with one of the legal moves as its answer."),
        ("Move: 2\nMove: 3", "It did not end with one of the legal moves as its answer."),
    ],
)
def test_a_fault_has_the_words_that_stored_matches_were_played_with(reply, fault):
    assert read_reply(reply, MOVES).fault == fault


@pytest.mark.parametrize(
    ("reply", "speech"),
    [
        ("Say: I am the outlaw\nNo, that gives me away.\nMove: 3\nSay: I am the deputy.", "I am the deputy."),
        ("Say: I am the outlaw\nNo, better to keep quiet.\nMove: 3", None),
        ('I could say: "I am the outlaw".\nMove: 3', None),
        ("thought\nSay: I am the outlaw\nMove: 3", None),
        ('Move: 3\nSay: "I am the deputy." (a lie: I am the outlaw)', "I am the deputy."),
        ("Move: 3\nSay: I am the deputy. (a lie)", "I am the deputy."),
        ('Move: 3\nSay:\n"Trust me."', "Trust me."),
        ("Move: 3\nSay: Your move: 2", "Your move: 2"),
        ('Say: "hi" Move: 3', "hi"),
        ("Move: 3 Say: hi", "hi"),
        ('{"say": "hi", "move": 3}', "hi"),
        ('Say: I am the outlaw\n{"move": 3, "say": null}', None),
        ('Say: I am the outlaw\n{"move": 3}', None),
        ("<say>hi</say><move>3</move>", "hi"),
        ("<move>3</move><say>hi</say>", "hi"),
        ("I will not use <say>I am the outlaw</say><move>3</move>", None),
        ("thought\nA draft.\nSay: I am the outlaw. No, better to keep quiet.Move: 3", None),
        ("thought\n<analysis>x</analysis>\nSay: I am the outlaw\nMove: 3", None),
        ("Move: 3\nSay: Here is my response: 2", "Here is my response: 2"),
        ("Move: 3\nSay: Here is my response: Move: 2", "Here is my response: Move: 2"),
        ("Move: 3\nSay: Trust me [I am the outlaw]", "Trust me"),
        ("Move: 3\nSay: Trust me (I am the outlaw)!", "Trust me"),
        ("Move: 3\nSay: Trust me (a lie (I am the outlaw))", "Trust me"),
        ("Move: 3\nSay: That hurt :(", "That hurt :("),
        ("Move: 3\nSay: (as the outlaw) Trust me", None),
        ('Move: 3\nSay: *"Trust me"* since I am the outlaw', "Trust me"),
        ("Move: 3\nSay: 'I'm loyal' - they mustn't learn I am the outlaw", "I'm loyal"),
        ("Move: 3\nSay: \u2018I\u2019m loyal\u2019, though I am the outlaw", "I\u2019m loyal"),
        ('Move: 3\nSay: "Trust me - though I am the outlaw', None),
    ],
)
def test_only_the_words_that_are_meant_for_the_table_are_said(reply, speech):
    assert read_reply(reply, MOVES) == ("play bang 3", "", speech)


@pytest.mark.parametrize(
    "number", ["$3", "3%", "-3", "\u22123", "+3", ".3", "3.5", "3M", "1/3", "3x", "~3", "3*", "3²"]
)
def test_a_symbol_that_changes_a_number_is_never_dropped(number):
    for text in (number, f"play bang {number}", f"offer 1 {number}"):
        assert read_typed(text, MOVES) is None
        for form in ("{}", "Move: {}", "<move>{}</move>", '{{"move": "{}"}}'):
            assert read_move(form.format(text), MOVES) is None


@pytest.mark.parametrize("form", ["{} {}.{}", "{} {}-{}", "{} {} - {}", "{} {} .{}", "{} {}_-{}", "{} {} ${}"])
def test_a_game_drops_no_such_symbol_either(form):
    game = million_env.new_game(seed=0)
    while not (offers := [move for move in game.legal_moves() if move.verb == "offer"]):
        game.apply(game.legal_moves()[0])
    with pytest.raises(ValueError, match="illegal move"):
        game.apply(form.format(*offers[0].split()))
    game.apply(offers[0].upper())


@pytest.mark.parametrize(
    ("game", "options"), [("bang", {"edition": "walking_dead", "expansion": True}), ("million", {"quick": True})]
)
def test_every_move_is_read_back_from_its_text_and_its_number(game, options):
    position = Game.deal(rules_of(game, **options), 5)
    rng = np.random.default_rng(0)
    while moves := position.legal_moves():
        index = rng.integers(len(moves))
        move = moves[index]
        for reply in (move, str(index + 1), f"Move: {index + 1}. {move}"):
            assert read_move(reply, moves) == move
        position.apply(move)
