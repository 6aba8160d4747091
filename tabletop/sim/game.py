"""One game in play."""

import operator
import re
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, Self, cast

import numpy as np

from tabletop.core.engine import REFUSED, Mask
from tabletop.core.events import ARCHIVE_AFTER, NOTHING, hide_unseen
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json, Ruleset
from tabletop.core.state import NO_SEAT, UNDECIDED
from tabletop.inputs.checks import MAX_SEED, plain, suggestion, valid_seed, whole_number
from tabletop.jit.structs import Structs, copy_of, from_bytes, mirror
from tabletop.sim.archive import Archive
from tabletop.sim.encoders import EncoderChoice, make_encoder

_EVENTS_RENDERED = 12
_NO_WITNESS = -2


class Game:
    """A game's state, with the ways to read it and to move. Get one from a game's `new_game` or `from_position`."""

    def __init__(
        self, rules: Ruleset, states: Structs, encoder: EncoderChoice = "flat", earlier: Archive | bytes = b""
    ) -> None:
        self.rules = rules
        self.states = states  # an array of one struct; take a view of it on use, since a stored one survives no copy
        self.encoder = make_encoder(rules, encoder)
        self._encoder_choice = encoder
        self._step: Callable[[Structs, int], tuple[int, int]] | None = None
        state = mirror(states)
        self.current_seat = _seat_or_none(state.mover)
        self._earlier = earlier if isinstance(earlier, Archive) else Archive(earlier)
        self._event_count: int = state.log.count
        self._latest_events = 0  # how many the last action caused
        self._archive_at = self._earlier.count + ARCHIVE_AFTER
        if state.log.count >= self._archive_at:
            self._archive()

    @classmethod
    def deal(cls, rules: Ruleset, seed: int | None = None, encoder: EncoderChoice = "flat") -> Self:
        return cls._start(rules, rules.blank, valid_seed(seed), encoder)

    @classmethod
    def _start(cls, rules: Ruleset, blank: Structs, seed: int, encoder: EncoderChoice) -> Self:
        states = np.zeros(1, rules.state_type.DTYPE)
        rules.engine.start(states, 0, blank, seed)
        return cls(rules, states, encoder)

    @classmethod
    def from_position(
        cls,
        ruleset: type[Ruleset],
        position: object,
        seed: int | None = 0,
        encoder: EncoderChoice = "flat",
        defaults: Mapping[str, Any] | None = None,
    ) -> Self:
        seed = valid_seed(seed)
        return cls._start(*ruleset.read_position(position, defaults or {}, seed), seed, encoder)

    @property
    def players(self) -> int:
        return self.rules.players

    @property
    def is_over(self) -> bool:
        return self.current_seat is None

    @property
    def outcome(self) -> str | None:
        number: int = mirror(self.states).outcome
        return None if number == UNDECIDED else self.rules.outcomes[number]

    @property
    def winners(self) -> list[int]:
        shares = mirror(self.states).win_shares
        return [seat for seat in range(self.players) if shares[seat] > 0]

    @property
    def returns(self) -> list[float]:
        return list(mirror(self.states).returns[: self.players])

    @property
    def event_count(self) -> int:
        return self._event_count

    def legal_actions(self) -> list[int]:
        state = mirror(self.states)
        return sorted(state.legal[: state.legal_count])

    def legal_moves(self) -> list[Move]:
        seat = self.current_seat
        return [] if seat is None else [self.rules.move(action, seat) for action in self.legal_actions()]

    def apply(self, action_or_move: int | np.integer[Any] | str) -> None:
        """Make a decision for the current seat. An illegal one is a `ValueError` and changes nothing."""
        action = action_or_move if type(action_or_move) is int else self._action_of(action_or_move)
        if not 0 <= action < 2**15:  # the engine checks any number that it can hold
            raise self.refusal(action)
        if (step := self._step) is None:
            step = self._step = self.rules.engine.direct_step(self.states)
        mover, events = step(self.states, action)
        if mover == REFUSED:
            raise self.refusal(action)
        self.current_seat = None if mover == NO_SEAT else mover
        self._latest_events, self._event_count = events - self._event_count, events
        if events >= self._archive_at:
            self._archive()

    def legal_action(self, action_or_move: Any) -> int:
        """The integer of a legal decision, or the error that `apply` would raise."""
        action = self._action_of(action_or_move)
        if not isinstance(action_or_move, str) and action not in self.legal_actions():  # a text was found among them
            raise self.refusal(action)
        return action

    def _action_of(self, action_or_move: Any) -> int:
        """The integer of a legal move's text, or of any integer-like value."""
        if isinstance(action_or_move, str):
            moves = self.legal_moves()
            if action_or_move in moves:
                return moves[moves.index(cast(Move, action_or_move))].action
            negative = re.search(r"\B-\d", action_or_move)  # `plain` would drop the sign
            typed = None if negative else plain(action_or_move)
            for move in moves:
                if plain(move) == typed:
                    return move.action
        elif not isinstance(action_or_move, bool):
            try:
                return operator.index(action_or_move)
            except TypeError:
                pass
        raise self.refusal(action_or_move)

    def refusal(self, attempt: object) -> ValueError:
        """The error for a decision that cannot be made."""
        shown = repr(attempt[:100]) if isinstance(attempt, str) else reprlib.repr(attempt)
        if self.current_seat is None:
            return ValueError(f"The game is over ({self.outcome}), so {shown} cannot be played.")
        moves = self.legal_moves()
        if isinstance(attempt, str):
            cause = f"{shown} is an illegal move for seat {self.current_seat}.{suggestion(attempt, moves)}"
        elif type(attempt) is not int:
            cause = f"An action is an integer or a move's text, not {shown}."
        elif 0 <= attempt < len(self.rules.actions):
            action = self.rules.actions[attempt]
            seated = action.place is None or action.place < self.players
            text = (
                self.rules.move(attempt, self.current_seat)
                if seated
                else action.text("at a seat that this table lacks")
            )
            cause = f"Action {attempt} ({text}) is illegal for seat {self.current_seat}."
        else:
            cause = f"Action {attempt} is out of range: actions run from 0 to {len(self.rules.actions) - 1}."
        return ValueError(f"{cause} Legal moves: {', '.join(f'{move} ({move.action})' for move in moves)}.")

    def observe(self, seat: int) -> Any:
        """What `seat` knows, through this game's encoder."""
        return self.encoder.one(self.states, self._seat(seat))[0]

    def action_mask(self, seat: int) -> Mask:
        """One for each legal action. It is all zeros for a seat that is not to move."""
        mask = np.zeros(len(self.rules.actions), np.int8)
        if self._seat(seat) == self.current_seat:
            mask[self.legal_actions()] = 1
        return mask

    def view(self, seat: int) -> Json:
        """What `seat` knows, as a dict that JSON can hold."""
        return self.rules.view(mirror(self.states), self._seat(seat))

    def snapshot(self) -> Json:
        """Everything, hidden or not."""
        return self.rules.snapshot(mirror(self.states))

    def events(self, seat: int | None = None, start: int = 0) -> list[Json]:
        """The public events from number `start` on, with the private details that `seat` saw if one is given."""
        self._archive()
        events = self._earlier.events(whole_number("start", start, 0, MAX_SEED))
        hide_unseen(events, _NO_WITNESS if seat is None else self._seat(seat))
        return self._describe(events)

    def all_events(self) -> list[Json]:
        """The events so far with every private detail, for a spectator."""
        self._archive()
        return self._describe(self._earlier.events())

    def tallies(self, seat: int) -> Json:
        """The running counts for one seat. They use hidden facts, such as the roles that it has damaged."""
        return self.rules.named_tallies(self.rules.tallies(self.states)[0, self._seat(seat)])

    def info(self) -> Json:
        """Nothing until the end, and then the result."""
        if not self.is_over:
            return {}
        return {"outcome": self.outcome, "winners": self.winners, **self.rules.final_info(mirror(self.states))}

    def render(self) -> str:
        self._archive()
        latest = self._earlier.events(max(self._earlier.count - max(_EVENTS_RENDERED, self._latest_events), 0))
        return self.rules.render(mirror(self.states), self._describe(latest))

    def clone(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), states=copy_of(self.states))
        return twin

    def with_encoder(self, encoder: EncoderChoice) -> Self:
        """A clone that observes through another encoder."""
        return type(self)(self.rules, copy_of(self.states), encoder, self._earlier)

    def resample(self, seat: int, seed: int | None = None) -> Self:
        """A clone with all that `seat` cannot know dealt again, future randomness included."""
        seat = self._seat(seat)
        twin = self.clone()
        twin.rules = self.rules.public
        twin.encoder = self.encoder if twin.rules is self.rules else make_encoder(twin.rules, self._encoder_choice)
        drawn = mirror(twin.states)
        choices = drawn.legal_count
        self.rules.engine.resample(twin.states, seat, valid_seed(seed))
        twin._earlier = self._earlier.seen_by(seat)
        twin.current_seat = _seat_or_none(drawn.mover)
        if seat == self.current_seat and drawn.legal_count != choices:  # a ban has struck some out
            drawn.legal, drawn.legal_count = mirror(self.states).legal, choices
            drawn.legal[choices:] = [0] * (len(drawn.legal) - choices)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.rules, self.states.tobytes(), self._encoder_choice, self._earlier)

    def _seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self.rules.players:
            return seat
        return whole_number("seat", seat, 0, self.players - 1)

    def _archive(self) -> None:
        self._earlier = self._earlier.up_to_date(mirror(self.states).log)
        self._archive_at = self._earlier.count + ARCHIVE_AFTER

    def _describe(self, events: Structs) -> list[Json]:
        return [self.rules.describe(*event[:-1]) for event in events.tolist() if event[0] != NOTHING]


def _seat_or_none(mover: int) -> int | None:
    return None if mover == NO_SEAT else mover


def _restore(rules: Ruleset, data: bytes, encoder: EncoderChoice, earlier: Archive | bytes) -> Game:
    return Game(rules, from_bytes(data, rules.state_type.DTYPE), encoder, earlier)


def game_at(rules: Ruleset, states: Structs, row: int, encoder: EncoderChoice = "flat") -> Game:
    """A copy of one game of a batch. Batches keep no archive, so its events go back only as far as the ring."""
    copy = copy_of(states[row : row + 1])
    log = mirror(copy).log
    return Game(rules, copy, encoder, Archive(lost=max(0, log.count - len(log.ring))).up_to_date(log))
