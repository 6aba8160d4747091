"""One game in play.

Only the event loop's thread changes a game, and each change is checked and made without an `await` in between. So two
requests for one step cannot both succeed, and nothing needs a lock.
"""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus

from experiments.serve import limits
from experiments.serve.history import History
from experiments.serve.limits import Refusal, checking_input, conflict
from experiments.serve.offer import roles_dealt
from experiments.serve.opponents import Opponents, coachs_move, is_quick, report_fault, stand_ins_move
from experiments.serve.store import SeatedPerson, State, Store, StoredGame, StoredMove
from tabletop.core.moves import Move
from tabletop.core.ruleset import Json, Ruleset
from tabletop.play.people import HUMAN, read_answers
from tabletop.play.remarks import LONGEST_REPLY, Remark
from tabletop.play.session import Session
from tabletop.play.turn import one_way_seed
from tabletop.sim.game import Game

_MOVES_IN_A_ROW = 100  # that quick agents make before other games get their turn
_PAUSED = (
    "This game is paused, because one of its agents has been removed from the server or has changed. "
    "It resumes when the server is started with the same agents as before."
)


class LiveGame:
    """A stored game, brought to its present position. Every change is written to the store as it is made.

    Args:
        stored: The game so far.
        rules: Its rules.
        opponents: Its agents. Without them it can be looked at, but not played on.
        store: Where it is saved.

    Attributes:
        history: Its positions and events.
        used_at: When a request last came for it, on the monotonic clock.
    """

    def __init__(self, stored: StoredGame, rules: Ruleset, opponents: Opponents | None, store: Store) -> None:
        self.stored = stored
        self.setup = stored.setup
        self.rules = rules
        self.history = History(Game.deal(rules, self.setup.seed))
        self.used_at = time.monotonic()
        self.is_closed = False
        self.opponents = opponents
        self._store = store
        self._session: Session | None = None  # the agents' copy of the game; see `_agents_session`
        self._hung_seats: set[int] = set()
        self._agents_task: asyncio.Task[None] | None = None
        self._clock: asyncio.TimerHandle | None = None
        self._asked_at = time.monotonic()
        self._watchers: set[asyncio.Event] = set()
        for move in stored.moves:
            self.history.add(move.seat, move.action, move.words)

    @property
    def game(self) -> Game:
        """The present position, with all its secrets."""
        return self.history.game

    @property
    def step(self) -> int:
        """The number of moves so far, forced ones included. It is public, since who is asked is."""
        return len(self.stored.moves)

    @property
    def is_paused(self) -> bool:
        return self.stored.is_open and self.opponents is None

    @property
    def are_agents_thinking(self) -> bool:
        return self._agents_task is not None

    @property
    def is_busy(self) -> bool:
        """Whether something will happen in it without another request, or somebody is waiting for that."""
        return bool(self._agents_task or self._clock or self._watchers)

    @property
    def empty_seats(self) -> list[int]:
        """Those that are kept for invited people, in the order in which they are given out."""
        if self.stored.state is not State.WAITING:
            return []
        return [seat for seat in self.setup.people_seats if seat not in self.stored.people]

    def is_asked(self, seat: int) -> bool:
        """Whether the game waits for the person in this seat."""
        person = self.stored.people.get(seat)
        if person is None or person.taken_over_at is not None:
            return False
        if self.stored.state is not State.PLAYING or seat != self.game.current_seat or self.is_paused:
            return False
        # Among several people, a move that made itself would show that its seat had no other.
        return len(self.stored.people) > 1 or len(self.game.legal_actions()) > 1

    def seconds_left(self, seat: int) -> float | None:
        if self._clock is None or not self.is_asked(seat):
            return None
        return max(self._clock.when() - asyncio.get_running_loop().time(), 0)

    def questions(self, seat: int) -> Json | None:
        """The hidden roles that this person must guess before their next move, if a study asks that now."""
        if not self.setup.questions_at or not self.is_asked(seat):
            return None
        answers = self.stored.people[seat].answers
        moves_made = sum(move.seat == seat and move.is_by_person for move in self.stored.moves)
        due = sum(number <= moves_made + 1 for number in self.setup.questions_at)
        if len(answers) >= due or any(answer["step"] == self.step for answer in answers):
            return None
        if (self.rules.current_roles(self.game.states) < 0).any():  # the question waits until all have a role
            return None
        hidden = [player["seat"] for player in self.game.view(seat)["players"] if player["role"] is None]
        if not hidden:
            return None
        face_up = self.history.face_up_roles()
        roles = [role for role in roles_dealt(self.rules, self.rules.all_role_names) if role not in face_up]
        return {"seats": hidden, "roles": roles}

    # What people do

    def seat_person(self, name: str | None) -> int:
        """Give the next empty seat to somebody. The game starts with the last."""
        self._check_waiting()
        seat = self.empty_seats[0]
        self.stored.people[seat] = SeatedPerson(name)
        self._store.save_person(self.stored, seat)
        if self.empty_seats:
            self._announce()
        else:
            self.start()
        return seat

    def start(self) -> None:
        """Begin the game, with agents in the seats that are still empty."""
        self._check_waiting()
        session = self._agents_session()
        seats = range(self.rules.players)
        self.setup.agents = [HUMAN if seat in self.stored.people else session.agent_at(seat).name for seat in seats]
        if len(self.stored.people) == 1 and self.stored.participant is None:
            self.setup.move_seconds = None  # nobody is kept waiting
        self._store.save_setup(self.stored)
        self.stored.state = State.PLAYING
        self._save_state()
        self.play_on()

    def make_move(self, seat: int, step: int, text: str, words: str | None, milliseconds: int | None) -> None:
        """A person's move. Without `milliseconds`, their time is counted from when the server was ready for it."""
        self._check_asked(seat, step)
        if self.questions(seat):
            raise conflict("Answer the questions about the other players' roles first.")
        with checking_input():
            action = self.game.legal_action(text)
        if milliseconds is None:
            milliseconds = round(1000 * (time.monotonic() - self._asked_at))
        self._play(StoredMove(seat, action, words, milliseconds=milliseconds))
        self.play_on()

    def answer(self, seat: int, step: int, given: object) -> None:
        """A person's answers to `questions`."""
        self._check_asked(seat, step)
        questions = self.questions(seat)
        if questions is None:
            raise conflict("There is no question to answer now.")
        with checking_input():
            roles = read_answers(given, self.rules)
            if sorted(roles) != questions["seats"] or not set(roles.values()) <= set(questions["roles"]):
                seats = ", ".join(map(str, questions["seats"]))
                choices = ", ".join(questions["roles"])
                raise ValueError(f"Give a role for each of the seats {seats}. The possible roles are {choices}.")
        self.stored.people[seat].answers.append({"step": step, "roles": roles})
        self._store.save_person(self.stored, seat)
        self.play_on()  # the time that the answers took is not taken from the move

    def hint(self, seat: int) -> Move:
        self._check_asked(seat, self.step)
        person = self.stored.people[seat]
        if self.step not in person.hinted_steps:
            person.hinted_steps.append(self.step)
            self._store.save_person(self.stored, seat)
        if self.setup.is_guided:
            return coachs_move(self.game, seed=self.step)
        return stand_ins_move(self.game, seed=self.step)

    def _check_waiting(self) -> None:
        if self.stored.state is not State.WAITING:
            raise conflict("This table has no empty seat, because its game has started or was abandoned.")
        if self.is_paused:
            raise conflict(_PAUSED)

    def _check_asked(self, seat: int, step: int) -> None:
        if self.stored.state is State.OVER:
            raise conflict("The game is over.")
        if self.stored.state is State.ABANDONED:
            raise conflict("The game was abandoned.")
        if self.stored.state is State.WAITING:
            raise conflict("The game has not started yet. It is waiting for the people who were invited.")
        if self.is_paused:
            raise conflict(_PAUSED)
        if self.stored.people[seat].taken_over_at is not None:
            raise conflict("Your time ran out, so an agent has taken over your seat.")
        if step != self.step:
            raise conflict(f"That was meant for step {step}, but the game is at step {self.step}. Nothing was played.")
        if not self.is_asked(seat):
            raise conflict("It is not your turn.")

    # Waiting for changes

    async def next_change(self, seconds: float) -> None:
        """Wait until anything changes, but no longer than this."""
        if len(self._watchers) >= limits.MAX_WAITING_POLLS:
            message = f"{limits.MAX_WAITING_POLLS} requests are waiting at this table already. Close some tabs."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, retry_seconds=1)
        changed = asyncio.Event()
        self._watchers.add(changed)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), seconds)
        finally:
            self._watchers.remove(changed)

    async def agents_done(self, seconds: float) -> None:
        """Wait until a person is asked or the game is over, but no longer than this."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._agents_task is not None and not self._agents_task.done():
                    await asyncio.wait([self._agents_task])

    def close(self) -> None:
        """Stop all that it does by itself. The stored game can be brought back at any time."""
        self.is_closed = True
        self.opponents = None
        self._stop_clock()
        if self._agents_task is not None:
            self._agents_task.cancel()
        self._announce()

    def _announce(self) -> None:
        for watcher in self._watchers:
            watcher.set()

    # What the game does by itself

    def play_on(self) -> None:
        """Let the agents play until a person is asked, and start that person's clock."""
        self._stop_clock()
        if self.opponents is None or self._agents_task is not None:
            return
        if self.opponents.are_quick:
            for _ in range(_MOVES_IN_A_ROW):
                if not self._moves_by_itself():
                    break
                self._play(self._quick_move())
        must_tell_ending = self.game.is_over and self._session is not None and not self.opponents.are_quick
        if self._moves_by_itself() or must_tell_ending:
            self._agents_task = asyncio.create_task(self._play_in_background(self.opponents))
        else:
            self._come_to_rest()
        self._announce()

    def _moves_by_itself(self) -> bool:
        seat = self.game.current_seat
        return self.stored.state is State.PLAYING and seat is not None and not self.is_asked(seat)

    async def _play_in_background(self, opponents: Opponents) -> None:
        with suppress(Refusal):  # the store has failed, and has had this game closed
            if opponents.are_quick:
                await asyncio.sleep(0)
            elif self._moves_by_itself():
                await self._play_slow_move(opponents)
            elif self._session is not None:
                session = self._session
                self._session = None
                try:
                    await opponents.in_thread(session.tell_ending)
                except Exception as error:
                    report_fault(self.stored.id, error)
            self._agents_task = None
            self.play_on()

    def _quick_move(self) -> StoredMove:
        """The next move, if it is forced, a stand-in's, or a quick agent's."""
        seat = self.game.current_seat
        assert seat is not None
        assert self.opponents is not None
        session = self._agents_session()
        # Quick agents make several moves at once in their own copy of the game, and we then take those one by one.
        has_unused_moves = session.step > self.step
        if self.opponents.are_quick and not has_unused_moves:
            # They may run past a person's forced move. That is safe, because they ignore any words sent with it.
            session.run_briefly()
            has_unused_moves = session.step > self.step
        if has_unused_moves:
            return StoredMove(seat, session.action_at(self.step))
        legal_actions = self.game.legal_actions()
        if len(legal_actions) == 1:
            return StoredMove(seat, legal_actions[0])
        if seat in self.stored.people or seat in self._hung_seats:
            return self._stand_ins_move(seat)
        action, _ = session.ask_agent()
        return StoredMove(seat, action)

    async def _play_slow_move(self, opponents: Opponents) -> None:
        """One move at a table with slow agents. Its time shows neither whether it was forced, nor who made it."""
        seat = self.game.current_seat
        assert seat is not None
        session = self._agents_session()
        if seat in self.stored.people and len(self.stored.people) == 1:  # nobody else is watching
            self._play(self._quick_move())
            return
        is_agents_choice = seat not in self.stored.people and len(self.game.legal_actions()) > 1
        if not is_agents_choice or seat in self._hung_seats or is_quick(session.agent_at(seat)):
            await opponents.seem_to_think()
            self._play(self._quick_move())
            return
        try:
            action, remark = await opponents.think(session.ask_agent)
        except Exception as error:
            report_fault(self.stored.id, error)
            if isinstance(error, TimeoutError):
                self._hung_seats.add(seat)
            self._session = None  # its thread may still be using it
            self._play(self._stand_ins_move(seat))
        else:
            self._play(_with_remark(StoredMove(seat, action), remark), are_words_known=True)

    def _stand_ins_move(self, seat: int) -> StoredMove:
        move = stand_ins_move(self.game, one_way_seed(self.setup.seed, self.step))
        return StoredMove(seat, move.action, is_fallback=seat not in self.stored.people)

    def _agents_session(self) -> Session:
        """The game in which the agents sit. It is made from the saved moves, so no agent is ever asked twice."""
        if self._session is None:
            assert self.opponents is not None
            self._session = Session(self.opponents.lineup, dict.fromkeys(self.stored.people, HUMAN), self.setup.seed)
            for move in self.stored.moves:
                self._session.apply(move.action, move.words)
            if self.stored.moves:
                self._session.reseed_agents()
        return self._session

    def _play(self, move: StoredMove, are_words_known: bool = False) -> None:
        self._store.add_move(self.stored, move)
        self.history.add(move.seat, move.action, move.words)
        if self._session is not None and self._session.step < self.step:
            self._session.apply(move.action, None if are_words_known else move.words)
        if self.game.is_over:
            self.stored.state = State.OVER
        elif self.step >= limits.MAX_MOVES:
            self.stored.state = State.ABANDONED
        if move.is_by_person or not self.stored.is_open:
            self._save_state()

    def _save_state(self) -> None:
        self.stored.active_at = time.time()
        self.stored.outcome = self.game.outcome
        self.stored.winners = self.game.winners if self.game.is_over else []
        self._store.save_state(self.stored)

    def _come_to_rest(self) -> None:
        """A person is asked, or the game has ended."""
        self._asked_at = time.monotonic()
        if not self.stored.is_open:  # these are most of its memory
            self._session = None
            self.opponents = None
        elif self.stored.state is State.PLAYING and self.setup.move_seconds is not None:
            self._clock = asyncio.get_running_loop().call_later(self.setup.move_seconds, self.take_over)

    def _stop_clock(self) -> None:
        if self._clock is not None:
            self._clock.cancel()
            self._clock = None

    def take_over(self) -> None:
        """The mover's time has run out, so a stand-in plays their seat for the rest of the game."""
        seat = self.game.current_seat
        assert seat is not None
        with suppress(Refusal):  # the store has failed, and has had this game closed
            self.stored.people[seat].taken_over_at = self.step
            self._store.save_person(self.stored, seat)
            self.play_on()


def _with_remark(move: StoredMove, remark: Remark | None) -> StoredMove:
    if remark is None:
        return move
    reply = remark.calls[-1].reply[-LONGEST_REPLY:] if remark.calls else None
    if reply is not None:
        reply = reply.encode(errors="replace").decode()  # SQLite refuses half of a surrogate pair
    return move._replace(words=remark.words, reply=reply, is_fallback=remark.is_fallback)
