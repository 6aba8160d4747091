"""One game, a move at a time, for people at a terminal or in a browser, or for a test."""

from collections.abc import Mapping

import numpy as np

from tabletop.core.ruleset import Json
from tabletop.inputs.checks import valid_seed, whole_number
from tabletop.play.arena import Arena
from tabletop.play.game_records import GameRecord
from tabletop.play.lineup import Agent, Lineup
from tabletop.play.recording import record_of
from tabletop.play.remarks import Remark, Speech, with_talk
from tabletop.play.turn import Turn, one_way_seed
from tabletop.sim.game import Game

_ROW = 0  # a session's arena has one table


class Session:
    """A game in which the caller makes the moves of some seats, and a lineup's agents make the rest.

    With `next_turn` and `make_move`, forced moves are made for everybody, so a person is asked only about real choices.
    A server must save and show each move, and so uses `ask_agent` and `apply`, which never move unless they are told.

    Args:
        lineup: The agents of the seats that no person takes.
        people: Maps each seat that the caller plays to its name in the record.
        seed: The seed of the deal and of the agents' random choices. By default it is random.

    Example:
        >>> session = Session(lineup, people={0: "human"}, seed=1)
        >>> while turn := session.next_turn():
        ...     session.make_move(turn.legal_moves[0])
        >>> session.record().save("game.jsonl")
    """

    def __init__(self, lineup: Lineup, people: Mapping[int, str], seed: int | None = None) -> None:
        self.rules = lineup.rules
        self.seed = valid_seed(seed)
        self.people = {whole_number("A seat", seat, 0, self.rules.players - 1): name for seat, name in people.items()}
        self._rngs = {seat: np.random.default_rng(one_way_seed(self.seed, seat)) for seat in self.people}
        self._open_turn: Turn | None = None
        self._is_over = False

        self._arena = Arena(lineup, 1, keeps_moves=True, keeps_events=True)
        self._rows = np.array([_ROW], np.int64)
        self._arena.deal(self._rows, np.array([self.seed], np.int64))
        self._tables = self._arena.tables
        self._tables.seat_caller(np.full(len(self.people), _ROW), np.array(list(self.people), np.int64))
        self._talk = self._arena.bot_games.talk(_ROW)

    @property
    def game(self) -> Game:
        """A copy of the whole game as it stands, with its secrets. Show a person only their own seat's part."""
        return self._arena.bot_games.game(_ROW)

    def events(self, seat: int) -> list[Json]:
        """All that a seat has seen and heard so far."""
        return with_talk(self.game.events(seat), 0, self._talk.speeches)

    def next_turn(self) -> Turn | None:
        """Let the agents play until a person must choose. Give that person's turn, or None when the game is over."""
        if self._open_turn is None and not self._is_over:
            self._arena.play(self._rows)
            game = self.game
            if game.current_seat is None:
                self._is_over = True  # playing on would tell the agents of the end again
            else:
                self._open_turn = Turn(game, self._rngs[game.current_seat], self._talk.speeches)
        return self._open_turn

    def make_move(self, move: int | str) -> None:
        """Make a move for the person whose turn it is. Words given to that turn's `say` are spoken with it.

        Raises:
            ValueError: If the move is illegal or the game is over. Nothing has changed then.
        """
        turn = self.next_turn()
        action = self.game.legal_action(move)
        assert turn is not None  # no move is legal at the end
        self._talk.add(turn, self.step, is_fallback=False)
        self._tables.actions[_ROW] = action
        self._open_turn = None
        self._tables.run(self._rows)

    @property
    def step(self) -> int:
        """The number of moves so far, forced ones included."""
        return int(self._tables.move_counts.item(_ROW))

    def run_briefly(self) -> None:
        """Make some of the next moves that are forced or a compiled agent's. It is much faster than `ask_agent`."""
        self._arena.run_briefly(_ROW)

    def action_at(self, step: int) -> int:
        """The action that was made after this many moves."""
        return int(self._tables.move_log.actions(_ROW)[step])

    def agent_at(self, seat: int) -> Agent:
        """The agent in a seat that no person takes. For a mixture, that is its member."""
        return self._tables.cast.agents[self._tables.seating.item(_ROW, seat)]

    def ask_agent(self) -> tuple[int, Remark | None]:
        """The action that the current player's agent chooses, with any remark. Pass the action to `apply`."""
        earlier_remarks = len(self._talk.remarks)
        action = self._arena.choose(_ROW)
        has_remark = len(self._talk.remarks) > earlier_remarks
        return action, self._talk.remarks[-1] if has_remark else None

    def apply(self, action: int, words: str | None = None) -> None:
        """Make one action for whoever is to move, and no forced move after it. It may be an action of a saved game.

        Args:
            action: It is not checked, so take it from `ask_agent`, or from a `Game` in the same position.
            words: What the mover says with it. The words of an agent that has just been asked are known already.
        """
        if words:
            game = self.game
            assert game.current_seat is not None
            speech = Speech(game.event_count, game.current_seat, words)
            self._talk.add_speech(speech, self.step)
        self._open_turn = None
        self._arena.apply(_ROW, action)

    def reseed_agents(self) -> None:
        """Call this after applying a saved game, or compiled agents would draw again what they drew at its start."""
        self._tables.seed_agents(self._rows, np.array([one_way_seed(self.seed, self.step, 0)], np.int64))

    def tell_ending(self) -> None:
        """Tell the agents how the game has ended, once `apply` has made its last move."""
        if not self._is_over:
            self._is_over = True
            self._arena.tell_endings(_ROW)

    def record(self, policies: Mapping[str, str] | None = None) -> GameRecord:
        """The game so far, finished or not. `policies` maps each learned agent's name to the hash of its policy."""
        return record_of(self._arena, _ROW, policies=policies or {}, people=self.people)
