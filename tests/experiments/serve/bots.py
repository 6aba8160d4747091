"""Agents that a test's server offers by this file's name. They talk to the test through `signals`."""

import random

from tests.experiments.serve import signals


class Erratic:
    """It never plays a game the same way twice."""

    def act(self, turn):
        turn.say(f"I have heard {sum(event['event'] == 'say' for event in turn.events)} speeches")
        return random.SystemRandom().choice(turn.legal_moves)

    def on_game_end(self, end):
        signals.endings.append(end.seat)


class Broken:
    def act(self, turn):
        raise SystemExit(f"my role is {turn.view['role']}")


class Stuck:
    def act(self, turn):
        signals.may_answer.wait()
        return turn.legal_moves[0]


class Batched:
    def act_batch(self, turns):
        return turns.masks.argmax(1)
