"""Secrets that shape what is seen. Comparing two worlds after the same events cannot find these."""

import hashlib
import random

import numpy as np
import pytest

import agents
import bang_env
import experiments
from agents.games import rules_of
from bang_env.actions import DISCARD
from bang_env.cards import CARDS, Kind
from bang_env.state import EventKind
from tabletop.core.rng import Rng, seed_stream, uniform
from tabletop.jit.structs import mirror
from tabletop.sim.game import Game

ONLOOKER = 0
LIMIT = 4.0  # standard errors; with some twenty measures, a sound engine passes 999 seeds in 1,000


def blind_bang_move(game, rng):
    """A move that says nothing about the hand: a uniformly random card is discarded, and none is played."""
    moves = game.legal_moves()
    if moves[0].verb == "discard":
        hand = mirror(game.states).players[game.current_seat].hand
        card = hand.cards[rng.randrange(hand.size)]
        return game.rules.move(int(DISCARD[CARDS[card].kind]), game.current_seat)
    is_black_jack = game.view(game.current_seat)["question"]["kind"] == "black_jack"
    verbs = ("end", "pass") if is_black_jack else ("end", "pass", "power", "choose", "take")
    return rng.choice([move for move in moves if move.verb in verbs])


def bang_measures(game, seen):
    """Numbers about the hand of whoever last showed a card: how it relates to that card, and what else is hidden."""
    seat, kind, face = seen
    state = mirror(game.states)
    player = state.players[seat]
    cards = np.array(player.hand.cards[: player.hand.size], int)
    hand = CARDS[cards]
    shown = next(number for number, card in enumerate(CARDS) if (card.kind, card.face) == (kind, face))
    return {
        "earlier copies": int(((hand["kind"] == kind) & (cards < shown)).sum()),
        "later copies": int(((hand["kind"] == kind) & (cards > shown)).sum()),
        "same suit": int((hand["suit"] == CARDS[shown].suit).sum()),
        "bangs": int((hand["kind"] == Kind.BANG).sum()),
        "top of the deck": state.deck.cards[state.deck.size - 1] if state.deck.size else 0,
        **{f"role {role}": player.role == role for role in range(4)},
    }


def bang_moment(rules, seed):
    """A game just after another seat's discard, with that seat and the card's kind and face; or else `None`."""
    game = Game.deal(rules, seed)
    rng = random.Random(seed)
    wait = rng.randrange(80)
    while not game.is_over:
        seat = game.current_seat
        move = blind_bang_move(game, rng)
        game.apply(move)
        wait -= 1
        if wait < 0 and seat != ONLOOKER and move.startswith("discard"):
            log = mirror(game.states).log
            latest = (log.ring[(log.count - age) % len(log.ring)] for age in range(1, 20))
            event = next(each for each in latest if each.kind == EventKind.DISCARD)
            return game, (seat, event.subject, event.amount)
    return None


def million_measures(game, seat):
    """Numbers about one seat's secrets, and about the deck."""
    state = mirror(game.states)
    now = state.rounds[state.played].parts
    before = state.rounds[max(state.played - 1, 0)].parts
    return {
        **{f"role {role}": now[seat].role == role for role in range(5)},
        "the onlooker's role": now[seat].role == now[ONLOOKER].role,
        "a neighbour's role": now[seat].role == now[seat - 1].role,
        "the role claimed": now[seat].role == now[seat].claim,
        "the last round's role": now[seat].role == before[seat].role,
        "the mover's role": now[game.current_seat].role,
        "the answer": state.players[seat].answer,
        "the next loot": state.loot[state.played + 1].amount,
    }


def million_moment(rules, seed):
    """A game after some random moves, with a seat to measure; or else `None`."""
    game = Game.deal(rules, seed)
    rng = random.Random(seed)
    for _ in range(rng.randrange(90)):
        game.apply(rng.choice(game.legal_actions()))
        if game.is_over:
            return None
    return game, rng.randrange(1, rules.players)


def surprises(rules, moment, measures, games=1500):
    """The measures that differ between true and resampled games, each with its difference in standard errors."""
    gaps = []
    for seed in range(games):
        found = moment(rules, seed)
        if found is None:
            continue
        game, seen = found
        true = measures(game, seen)
        resampled = measures(game.resample(ONLOOKER, seed), seen)
        gaps.append([float(true[name]) - float(resampled[name]) for name in true])
    gaps = np.array(gaps)
    assert len(gaps) > games / 2
    standard_errors = np.sqrt(np.maximum((gaps**2).sum(0), 1))  # of the sums, since the games are independent
    scores = gaps.sum(0) / standard_errors
    return {name: round(score, 1) for name, score in zip(true, scores.tolist(), strict=True) if abs(score) > LIMIT}


@pytest.mark.parametrize("options", [{}, {"edition": "walking_dead", "expansion": True, "official": True}], ids=str)
@pytest.mark.slow
def test_bangs_secrets_are_distributed_as_resample_says(options):
    assert surprises(rules_of("bang", **options), bang_moment, bang_measures) == {}


@pytest.mark.slow
def test_that_test_finds_the_leak_of_bang_v0():
    found = surprises(rules_of("bang_v0"), bang_moment, bang_measures)
    assert found["earlier copies"] < -LIMIT


@pytest.mark.parametrize("options", [{}, {"official": True}], ids=str)
@pytest.mark.slow
def test_millions_secrets_are_distributed_as_resample_says(options):
    assert surprises(rules_of("million", **options), million_moment, million_measures, 4000) == {}


def face_discarded(module, hand, seed, before=()):
    """The face that the table sees when seat 0 discards a Missed! from this hand."""
    players = [
        {"role": "sheriff", "hand": hand, "life": 1},
        {"role": "outlaw"},
        {"role": "outlaw"},
        {"role": "renegade"},
    ]
    game = module.from_position({"players": players, "deck": ["missed:2s", "beer", "beer", "beer"]}, seed)
    for move in [*before, "end", "discard missed"]:
        game.apply(move)
    return next(event["face"] for event in game.events() if event["event"] == "discard")


def test_the_copy_shown_is_a_uniformly_random_one_and_in_bang_v0_the_first():
    hand = ["missed:10c", "missed:ac", "missed:8s"]
    faces = [face_discarded(bang_env, hand, seed) for seed in range(600)]
    assert all(150 < faces.count(face) < 250 for face in ("10c", "ac", "8s"))
    assert {face_discarded(bang_env.bang_v0, hand, seed) for seed in range(30)} == {"10c"}


def test_a_copy_that_the_table_knows_of_goes_first():
    hand = ["missed:10c", "missed:8s", "general_store"]
    store = ["play general_store", "pick missed", "pick beer", "pick beer", "pick beer"]
    assert {face_discarded(bang_env, hand, seed, before=store) for seed in range(30)} == {"2s"}


def test_a_bots_stream_is_a_hash_and_not_the_engines():
    class Spy:
        def act(self, turn):
            streams[turn.seat] = turn.rng.bit_generator.seed_seq.entropy
            return turn.legal_actions[0]

    streams = {}
    rng = Rng.array()[0]
    experiments.match("million", table=Spy, games=1, seed=77)
    assert len(set(streams.values())) == 5
    for seat, seed in streams.items():
        seed_stream(rng, 77, 16 + seat)
        assert seed != int(uniform(rng) * 2**53)  # which can be run backwards to 77
        digest = hashlib.sha256(f"77 {seat}".encode()).digest()
        assert seed == int.from_bytes(digest[:8]) % 2**63


@pytest.mark.parametrize("agent", ["random", "heuristic", "pretrained"])
@pytest.mark.slow
def test_one_seed_gives_each_seat_and_decision_its_own_draws(agent):
    alike = []
    for seed in range(40):
        game = Game.deal(rules_of("million"), seed)
        roles = []
        for _ in range(game.players):
            move = agents.choose(agent, game, seed)
            assert move == agents.choose(agent, game, seed)
            roles.append(move.role)
            game.apply(move)
        assert None not in roles
        alike.append(len(set(roles)) == 1)
    assert np.mean(alike) < 0.3
