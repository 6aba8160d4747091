"""A bot that puts each decision to a language model, or to any other function from text to text."""

from collections.abc import Callable

from agents.text.prompt import Briefing, log_lines
from agents.text.replies import read_move
from tabletop.inputs.checks import whole_number
from tabletop.play.lineup import Fallback
from tabletop.play.turn import Turn

MAX_RETRIES = 100
_QUOTED = 200  # characters of a reply that could not be read


class TextAgent:
    """Each prompt stands alone, so one object can play any number of seats and games.

    model: takes a prompt and gives a reply. An exception that it raises stops the match.
    retries: how often to ask again after a reply that names no legal move. Then a random move is made, and counted.
    events: how many of the latest events a prompt lists, or `None` for all.
    """

    def __init__(
        self, model: Callable[[str], str | None], *, name: str = "text", retries: int = 2, events: int | None = 60
    ) -> None:
        if not callable(model):
            raise ValueError(f"model must be a function from a prompt to a reply, not {model!r}.")
        self.model, self.name = model, name
        self.retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self.events = None if events is None else whole_number("events", events, 0, 10**9)

    def act(self, turn: Turn) -> str:
        prompt = first_prompt = self.prompt(turn)
        for _ in range(1 + self.retries):
            reply = self._ask(prompt)
            if move := read_move(reply, turn.legal_moves):
                return move
            prompt = (
                f"{first_prompt}\n\nYour reply {reply[:_QUOTED]!r} did not name exactly one legal move. "
                f"Reply with one number from 1 to {len(turn.legal_moves)} and nothing else."
            )
        return Fallback(turn.legal_moves[turn.rng.integers(len(turn.legal_moves))])

    def prompt(self, turn: Turn) -> str:
        """Override this to word it otherwise. Numbers in a reply count the legal moves from 1."""
        briefing = Briefing(turn)
        left_out = 0 if self.events is None else max(turn.event_count - self.events, 0)
        earlier = f" ({left_out} earlier events are left out)" if left_out else ""
        parts = {
            "Rules": briefing.rules,
            "Names": briefing.help_at_hand(),
            f"What has happened{earlier}": log_lines(turn.world.rules, turn.events_since(left_out)),
            "The table now": briefing.table,
            "Your legal moves": "\n".join([briefing.question, *briefing.moves]),
        }
        return "\n\n".join(
            [
                f"You are playing {briefing.title} in seat {turn.seat}. Play to win.",
                *(f"## {heading}\n{text}" for heading, text in parts.items() if text),
                'Choose one of the legal moves. End your reply with "Move:" and its number or its text.',
            ]
        )

    def _ask(self, prompt: str) -> str:
        reply = self.model(prompt)
        if reply is not None and not isinstance(reply, str):  # some APIs give `None` for a refusal
            raise ValueError(f"The model of {self.name} must return text, and returned {type(reply).__name__}.")
        return reply or ""
