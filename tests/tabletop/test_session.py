import pytest

import experiments
from agents.games import rules_of
from agents.lineups import make_lineup
from tabletop.play.session import Session


class FirstMove:
    def act(self, turn):
        return turn.legal_moves[0]


def session_of(game, people, seed=3):
    return Session(make_lineup(rules_of(game), "heuristic"), people, seed)


@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_session_plays_the_game_that_a_match_does(game, tmp_path):
    rows = experiments.match(game, seats={1: FirstMove, 2: FirstMove}, games=1, record=tmp_path / "match.jsonl")
    session = session_of(game, {1: "ann", 2: "bo"}, seed=rows["seed"][0])
    while turn := session.next_turn():
        assert turn.seat in (1, 2)
        assert len(turn.legal_moves) > 1
        session.make_move(turn.legal_moves[0])

    record = session.record()
    assert record.moves == experiments.read_record(tmp_path / "match.jsonl").moves
    assert record.agents[:3] == ["heuristic", "ann", "bo"]
    assert record.outcome == rows["outcome"][0]
    assert session.events(1) == record.game().events(1)


def test_an_illegal_move_changes_nothing():
    session = session_of("bang", {0: "human"})
    turn = session.next_turn()
    moves = session.record().moves
    with pytest.raises(ValueError, match="illegal move for seat 0"):
        session.make_move("dance")
    assert session.next_turn() is turn
    assert session.record().moves == moves


def test_no_move_can_be_made_after_the_end():
    session = session_of("million", {})
    assert session.next_turn() is None
    with pytest.raises(ValueError, match="The game is over"):
        session.make_move(0)


def test_words_reach_the_other_people_and_the_record():
    session = session_of("million", {0: "ann", 1: "bo"})
    turn = session.next_turn()
    turn.say("Trust me")
    session.make_move(turn.legal_moves[0])
    assert [event["words"] for event in session.next_turn().events if event["event"] == "say"] == ["Trust me"]
    assert list(session.record().talk.values()) == ["Trust me"]


def test_agents_hear_of_the_end_once():
    class Listener(FirstMove):
        ends = 0

        def on_game_end(self, end):
            Listener.ends += 1

    session = Session(make_lineup(rules_of("million"), "heuristic", {0: Listener}), {}, seed=0)
    for _ in range(3):
        assert session.next_turn() is None
    assert Listener.ends == 1
