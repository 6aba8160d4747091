"""The agents of these samples. Stored files hold a hash of this file, so any edit stops them from resuming."""

import os
from pathlib import Path

import agents


def count_call():
    """Add one byte to `calls.log`, or fail once `STOP_AT_CALL` calls have been made."""
    with Path("calls.log").open("ab") as log:
        if str(log.tell()) == os.environ.get("STOP_AT_CALL"):
            raise RuntimeError("Stopped on purpose.")
        log.write(b".")


class Dice:
    """Its moves show which random stream it was given."""

    def act(self, turn):
        count_call()
        return turn.legal_actions[turn.rng.integers(len(turn.legal_actions))]


class BriefAgent(agents.TextAgent):
    """Its prompts are short, which keeps transcripts small."""

    def prompt(self, turn):
        return f"You have {len(turn.legal_moves)} moves after {turn.event_count} events."


def model(prompt):
    """A stand-in for a language model. Some of its replies name no move, so there are retries and fallbacks."""
    count_call()
    checksum = sum(prompt.encode())
    if checksum % 3 == 0:
        return "Let me think."
    return f"Say: Trust me, señor.\nMove: {1 + checksum % 2}"


def never_shoots(turns):
    return turns.masks & (turns.actions.card != "bang")


talker = BriefAgent(model, name="talker", retries=1, talk=True)
constrained = agents.restrict("heuristic", never_shoots, name="constrained", version="1")
