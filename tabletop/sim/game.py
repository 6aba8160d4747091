"""One game in play."""

import operator
import re
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tabletop.core.engine import REFUSED, Mask
from tabletop.core.events import ARCHIVE_AFTER, NOTHING, hide_unseen
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json, Ruleset
from tabletop.core.state import ACTION_LIMIT, NO_SEAT, UNDECIDED
from tabletop.inputs.checks import MAX_SEED, plain, suggestion, valid_seed, whole_number
from tabletop.jit.structs import Structs, copy_of, from_bytes, mirror
from tabletop.sim.archive import Archive
from tabletop.sim.encoders import EncoderChoice, make_encoder
from tabletop.sim.role_draws import seed_by_beliefs

_SIGN_OR_POINT = re.compile(r"-[\s_!.]*\d|\.\d|\d[.!]+\s*\d")  # `plain` would drop these, as in `-2`, `1-3` and `1.3`
_EVENTS_RENDERED = 12
_NO_WITNESS = -2  # no event has this seat, so it sees only what is public


class Game:
    """One game in play. Get one from a game's `new_game` or `from_position`.

    `observe`, `view`, `action_mask` and `events` give one seat's knowledge. `snapshot`, `all_events`, `tallies` and
    `render` reveal secrets. A game can be copied with `clone` or `copy.deepcopy`, and pickled.

    Args:
        rules: The game's rules.
        states: An array of one state. The game changes it in place.
        encoder: The name of a built-in encoder, or a `CustomEncoder`.
        earlier: The events that have left the state's ring buffer, if any have.

    Attributes:
        current_seat: The seat that is to move, or `None` when the game is over.
        rules: The game's `Ruleset`, with its `options` and `actions`.
        encoder: What `observe` uses.
        states: The array of one struct that holds the whole game.

    Example:
        >>> game = bang_env.new_game(seed=0, players=5)
        >>> while not game.is_over:
        ...     game.apply(random.choice(game.legal_moves()))
        >>> len(game.returns)
        5
    """

    def __init__(
        self, rules: Ruleset, states: Structs, encoder: EncoderChoice = "flat", earlier: Archive | None = None
    ) -> None:
        state = mirror(states)
        self.rules = rules
        self.states = states
        self._mirror = state
        self.encoder = make_encoder(rules, encoder)
        self.current_seat = _seat_or_none(state.mover)
        self._encoder_choice = encoder
        self._step: Callable[[Structs, int], tuple[int, int]] | None = None  # machine code, fetched on first use
        self._earlier = Archive() if earlier is None else earlier
        self._event_count: int = state.log.count
        self._latest_events = 0  # how many the last action caused
        self._archive_at = self._earlier.count + ARCHIVE_AFTER
        if self._event_count >= self._archive_at:
            self._archive()

    @classmethod
    def deal(cls, rules: Ruleset, seed: int | None = None, encoder: EncoderChoice = "flat") -> Self:
        """Deal a new game under these rules. Without a seed the deal is random."""
        return cls.from_blank(rules, rules.blank, valid_seed(seed), encoder)

    @classmethod
    def from_position(
        cls,
        ruleset: type[Ruleset],
        position: object,
        seed: int | None = 0,
        encoder: EncoderChoice = "flat",
        defaults: Mapping[str, Any] | None = None,
    ) -> Self:
        """Start a game from a position.

        Args:
            ruleset: The class of the game's rules.
            position: A mapping, or the path of a JSON file.
            seed: The seed of whatever the position leaves open.
            encoder: The name of a built-in encoder, or a `CustomEncoder`.
            defaults: Options that apply unless the position sets them.

        Raises:
            ValueError: If the position is malformed or impossible.
        """
        seed = valid_seed(seed)
        rules, blank = ruleset.read_position(position, defaults or {}, seed)
        return cls.from_blank(rules, blank, seed, encoder)

    @classmethod
    def from_blank(cls, rules: Ruleset, blank: Structs, seed: int, encoder: EncoderChoice = "flat") -> Self:
        """Start a game from an array of one state that is ready for the engine's `deal`."""
        states = np.zeros(1, rules.state_type.DTYPE)
        rules.engine.start(states, 0, blank, seed)
        return cls(rules, states, encoder)

    @property
    def _state(self) -> Any:
        """The struct, as Python reads it fastest. A clone makes its own when it first needs it."""
        if self._mirror is None:
            self._mirror = mirror(self.states)
        return self._mirror

    @property
    def players(self) -> int:
        """The number of seats."""
        return self.rules.players

    @property
    def is_over(self) -> bool:
        """Whether the game has ended."""
        return self.current_seat is None

    @property
    def outcome(self) -> str | None:
        """How the game ended, such as "law" or "truncated". It is `None` until then."""
        number: int = self._state.outcome
        return None if number == UNDECIDED else self.rules.outcomes[number]

    @property
    def winners(self) -> list[int]:
        """The seats that have won or share the win. It is empty until the end."""
        return self.rules.winners(self._state)

    @property
    def returns(self) -> list[float]:
        """Each seat's reward for the whole game. All are zero until the end."""
        return list(self._state.returns[: self.players])

    @property
    def event_count(self) -> int:
        """The number of events so far. Pass it to `events` later, as `start`, to get only the new ones."""
        return self._event_count

    def legal_actions(self) -> list[int]:
        """The current seat's legal actions, in increasing order. It is empty when the game is over."""
        state = self._state
        return sorted(state.legal[: state.legal_count])

    def legal_moves(self) -> list[Move]:
        """The same decisions as `legal_actions`, as text such as `play bang 2`."""
        seat = self.current_seat
        if seat is None:
            return []
        moves = self.rules.moves_of(seat)
        return [moves[action] for action in self.legal_actions()]

    def apply(self, action_or_move: int | np.integer[Any] | str) -> None:
        """Make a decision for the current seat, and play on to the next decision or the end.

        Args:
            action_or_move: An action's integer, or a move's text in any letter case.

        Raises:
            ValueError: If it is illegal. The message lists the legal moves, and the game does not change.
        """
        action = action_or_move if type(action_or_move) is int else self._action_of(action_or_move)
        if not 0 <= action < ACTION_LIMIT:  # the engine refuses any other illegal action
            raise self.refusal(action)
        step = self._step
        if step is None:
            step = self._step = self.rules.engine.direct_step(self.states)
        mover, event_count = step(self.states, action)
        if mover == REFUSED:
            raise self.refusal(action)
        self.current_seat = None if mover == NO_SEAT else mover
        self._latest_events = event_count - self._event_count
        self._event_count = event_count
        if event_count >= self._archive_at:
            self._archive()

    def legal_action(self, action_or_move: Any) -> int:
        """Check a decision without making it, and return its integer.

        Raises:
            ValueError: The one that `apply` would raise.
        """
        if isinstance(action_or_move, str):
            return self._action_of_text(action_or_move)
        action = self._action_of(action_or_move)
        if action not in self.legal_actions():
            raise self.refusal(action)
        return action

    def _action_of(self, action_or_move: Any) -> int:
        """The integer of a legal move's text, or of any integer-like value, legal or not."""
        if isinstance(action_or_move, str):
            return self._action_of_text(action_or_move)
        if isinstance(action_or_move, bool):
            raise self.refusal(action_or_move)
        try:
            return operator.index(action_or_move)
        except TypeError:
            raise self.refusal(action_or_move) from None

    def _action_of_text(self, text: str) -> int:
        if type(text) is Move and self._is_legal_move(text):  # the usual case, without listing every move
            return text.action
        moves = self.legal_moves()
        for move in moves:
            if move == text:
                return move.action
        if not _SIGN_OR_POINT.search(text):
            typed = plain(text)
            for move in moves:
                if plain(move) == typed:
                    return move.action
        raise self.refusal(text)

    def _is_legal_move(self, move: Move) -> bool:
        """A `Move` may come from another seat or game, where its number stands for another text."""
        seat = self.current_seat
        state = self._state
        if seat is None or move.action not in state.legal[: state.legal_count]:
            return False
        return self.rules.move(move.action, seat) == move

    def refusal(self, attempt: object) -> ValueError:
        """The error for a decision that cannot be made. It says why, and lists the legal moves."""
        shown = repr(attempt[:100]) if isinstance(attempt, str) else reprlib.repr(attempt)
        seat = self.current_seat
        if seat is None:
            return ValueError(f"The game is over ({self.outcome}), so {shown} cannot be played.")
        moves = self.legal_moves()
        if isinstance(attempt, str):
            cause = f"{shown} is an illegal move for seat {seat}.{suggestion(attempt, moves)}"
        elif type(attempt) is not int:
            cause = f"An action is an integer or a move's text, not {shown}."
        elif 0 <= attempt < len(self.rules.actions):
            cause = f"Action {attempt} ({self._action_text(attempt, seat)}) is illegal for seat {seat}."
        else:
            cause = f"Action {attempt} is out of range: actions run from 0 to {len(self.rules.actions) - 1}."
        legal = ", ".join(f"{move} ({move.action})" for move in moves)
        return ValueError(f"{cause} Legal moves: {legal}.")

    def _action_text(self, number: int, seat: int) -> str:
        action = self.rules.actions[number]
        if action.place is not None and action.place >= self.players:
            return action.text("at a seat that this table lacks")
        return self.rules.move(number, seat)

    def observe(self, seat: int) -> Any:
        """What `seat` knows, through this game's encoder. A built-in encoder gives a new `float32` array."""
        observation, _ = self.encoder.one(self.states, self._checked_seat(seat))
        return observation

    def action_mask(self, seat: int) -> Mask:
        """An `int8` array with a 1 for each legal action. It is all zeros for a seat that is not to move."""
        mask = np.zeros(len(self.rules.actions), np.int8)
        if self._checked_seat(seat) == self.current_seat:
            mask[self.legal_actions()] = 1
        return mask

    def view(self, seat: int) -> Json:
        """What `seat` knows, as a dict that JSON can hold. Each game's page in the docs lists its keys."""
        return self.rules.view(self._state, self._checked_seat(seat))

    def catch_up(self) -> None:
        """Call this after the engine has played on in `states`, by fewer events than the ring buffer holds."""
        state = self._state
        self.current_seat = _seat_or_none(state.mover)
        self._event_count = state.log.count
        if self._event_count >= self._archive_at:
            self._archive()

    def snapshot(self) -> Json:
        """The whole table, secrets included, as a dict in the form of a position."""
        return self.rules.snapshot(self._state)

    def events(self, seat: int | None = None, start: int = 0) -> list[Json]:
        """What has happened so far, oldest first.

        Args:
            seat: Include the private details that this seat saw. By default only public ones are included.
            start: The number of the first event to return.

        Returns:
            A dict for each event, with the keys `event`, `seat` and `target`, and the game's own details.
        """
        self._archive()
        events = self._earlier.events(whole_number("start", start, 0, MAX_SEED))
        hide_unseen(events, _NO_WITNESS if seat is None else self._checked_seat(seat))
        return self._describe(events)

    def all_events(self) -> list[Json]:
        """The events so far with every private detail, for a spectator."""
        self._archive()
        return self._describe(self._earlier.events())

    def tallies(self, seat: int) -> Json:
        """The running counts for one seat. They use hidden facts, such as the roles that it has damaged."""
        by_seat = self.rules.tallies(self.states)[0]
        return self.rules.named_tallies(by_seat[self._checked_seat(seat)])

    def info(self) -> Json:
        """The result: `outcome`, `winners`, and what the game adds, such as `roles`. It is empty until the end."""
        if not self.is_over:
            return {}
        return {"outcome": self.outcome, "winners": self.winners, **self.rules.final_info(self._state)}

    def render(self) -> str:
        """The whole table, secrets included, and the latest events, as text."""
        self._archive()
        shown = max(_EVENTS_RENDERED, self._latest_events)
        latest = self._earlier.events(start=max(self._earlier.count - shown, 0))
        return self.rules.render(self._state, self._describe(latest))

    def clone(self) -> Self:
        """An independent copy, with the same secrets and the same future draws."""
        twin = object.__new__(type(self))  # `copy.copy` would go through `__reduce__`, which is much slower
        twin.__dict__.update(self.__dict__)
        twin.states = copy_of(self.states)
        twin._mirror = None
        return twin

    def with_encoder(self, encoder: EncoderChoice) -> Self:
        """A clone that observes through another encoder."""
        return type(self)(self.rules, copy_of(self.states), encoder, self._earlier)

    def with_states(self, states: Structs) -> Self:
        """The same game in another array, which holds the same state or a later one."""
        return type(self)(self.rules, states, self._encoder_choice, self._earlier)

    def resample(self, seat: int, seed: int | None = None, *, beliefs: ArrayLike | None = None) -> Self:
        """A clone in which all that `seat` cannot know is dealt again, future randomness included.

        This is the determinization step of information-set search. The clone keeps no trace of the true secrets.

        Args:
            seat: The seat whose knowledge is kept.
            seed: The seed of the new deal. By default it is random.
            beliefs: Probabilities `[place, role]`, where places count clockwise from `seat`. Each hidden seat then gets
                each role about that often, as far as the rules allow. The probabilities of a seat whose role is known
                are ignored.

        Raises:
            ValueError: If the beliefs are malformed, or rule out every deal that agrees with what the seat knows.
        """
        seat = self._checked_seat(seat)
        if beliefs is not None:
            seed = seed_by_beliefs(self.rules, self.states, seat, beliefs, valid_seed(seed))
        twin = self.clone()
        twin.rules = self.rules.public
        if twin.rules is not self.rules:
            twin.encoder = make_encoder(twin.rules, self._encoder_choice)
        state = twin._state
        legal_count = state.legal_count
        self.rules.engine.direct_resample(twin.states, seat, valid_seed(seed))
        twin._earlier = self._earlier.seen_by(seat)
        twin.current_seat = _seat_or_none(state.mover)
        if seat == self.current_seat and state.legal_count != legal_count:
            # An action constraint had removed some actions, and resampling has listed them again.
            kept = self._state.legal[:legal_count]
            state.legal[:] = kept + [0] * (len(state.legal) - legal_count)
            state.legal_count = legal_count
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.rules, self.states.tobytes(), self._encoder_choice, self._earlier)

    def _checked_seat(self, seat: int) -> int:
        return whole_number("seat", seat, 0, self.rules.players - 1)

    @property
    def archive_due_at(self) -> int:
        """The event count at which the engine must pause for `catch_up`, or it could overwrite unarchived events."""
        return self._archive_at

    def _archive(self) -> None:
        """Copy the new events out of the state's ring buffer."""
        self._earlier = self._earlier.up_to_date(self._state.log)
        self._archive_at = self._earlier.count + ARCHIVE_AFTER

    def _describe(self, events: Structs) -> list[Json]:
        return [
            self.rules.describe(kind, seat, target, subject, amount)
            for kind, seat, target, subject, amount, _audience in events.tolist()
            if kind != NOTHING
        ]


def _seat_or_none(mover: int) -> int | None:
    return None if mover == NO_SEAT else mover


def _restore(rules: Ruleset, data: bytes, encoder: EncoderChoice, earlier: Archive) -> Game:
    return Game(rules, from_bytes(data, rules.state_type.DTYPE), encoder, earlier)


def game_at(rules: Ruleset, states: Structs, row: int, encoder: EncoderChoice = "flat") -> Game:
    """A copy of the game `states[row]`. A batch keeps no archive, so it has only the events in its ring buffer."""
    copy = copy_of(states[row : row + 1])
    log = mirror(copy).log
    overwritten = max(0, log.count - len(log.ring))
    return Game(rules, copy, encoder, Archive(lost=overwritten).up_to_date(log))
