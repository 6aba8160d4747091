"""A running study: who has joined, under which condition, and how far they have come."""

import json
import re
import secrets
import sqlite3
import time
from collections import Counter
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

from experiments.serve import dealing
from experiments.serve.limits import ABANDON_SECONDS, Refusal
from experiments.serve.live_game import LiveGame
from experiments.serve.lobby import Lobby
from experiments.serve.store import State
from experiments.serve.study_file import StudySettings
from tabletop.core.ruleset import Json

_ID_PARAMETERS = ("PROLIFIC_PID", "workerId", "participant")
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")  # a spreadsheet takes none of these for a formula
_CODE_BYTES = 5

_PROGRESS = """
SELECT participants.id, condition, consented_at, code, games_due,
    COUNT(*) FILTER (WHERE state IN ('over', 'abandoned') OR active_at < :abandoned_before) AS games_ended,
    COUNT(*) FILTER (
        WHERE state = 'over'
        AND json_extract(details, '$.taken_over_at') IS NULL AND NOT json_extract(setup, '$.is_guided')
    ) AS own_results,
    COALESCE(MAX(active_at), consented_at) AS active_at
FROM participants
LEFT JOIN games ON games.participant = participants.id
LEFT JOIN people ON people.game = games.id
GROUP BY participants.id
ORDER BY participants.rowid
"""


class Progress(NamedTuple):
    """One participant so far."""

    participant: str
    condition: str
    consented_at: float
    code: str
    games_due: int
    games_ended: int
    own_results: int  # games that they played to the end themselves, apart from the guided one
    active_at: float

    @property
    def is_done(self) -> bool:
        return self.games_ended >= self.games_due


def progress_of_all(database: sqlite3.Connection) -> list[Progress]:
    """Every participant, in the order in which they joined."""
    return [Progress(*row) for row in database.execute(_PROGRESS, {"abandoned_before": time.time() - ABANDON_SECONDS})]


class Study:
    """A study on a data folder.

    Raises:
        ValueError: If an agent cannot play, or the folder's participants joined under another design.
    """

    def __init__(self, settings: StudySettings, lobby: Lobby) -> None:
        self.settings = settings
        self._lobby = lobby
        self._database = lobby.store.database
        self._keep_design()

    def participant_in(self, query: str) -> str:
        """The id in the query of a study's link."""
        names = (self.settings.id_parameter,) if self.settings.id_parameter else _ID_PARAMETERS
        given = {name.lower(): value.strip() for name, value in parse_qsl(query.removeprefix("?"))}
        participant = next((given[name.lower()] for name in names if name.lower() in given), None)
        if participant is None:
            raise ValueError(
                f"This link has no participant id, such as ?{names[-1]}=ID. "
                "Accept the task on the site that sent you, and follow its link again."
            )
        if not _ID.fullmatch(participant):
            raise ValueError(
                "The participant id in this link is not valid. An id starts with a letter or a digit, "
                "and has at most 100 letters, digits, dots, hyphens and underscores."
            )
        return participant

    def knows(self, participant: str) -> bool:
        return self._row_of(participant) is not None

    def check_room(self) -> None:
        most = self.settings.participants
        if most is not None and len(self._counted(progress_of_all(self._database))) >= most:
            raise Refusal(HTTPStatus.FORBIDDEN, "This study has all the participants that it needs. Thank you.")

    def enrol(self, participant: str) -> None:
        """Note somebody's consent, and assign them to a condition for good."""
        settings = self.settings
        code = settings.completion_code or secrets.token_hex(_CODE_BYTES).upper()
        games_due = settings.games + 1 if settings.guided_first else settings.games
        values = (participant, self._next_condition(), settings.consent, time.time(), games_due, code)
        self._lobby.store.write("INSERT INTO participants VALUES (?, ?, ?, ?, ?, ?)", *values)

    def resume(self, participant: str) -> Json:
        """A token for a participant's present game, which is dealt if the last has ended; or their code."""
        row = self._row_of(participant)
        assert row is not None
        games = self._database.execute("SELECT id FROM games WHERE participant = ? ORDER BY id", (row["id"],))
        game_ids = [game_id for (game_id,) in games]
        live = self._lobby.game(game_ids[-1]) if game_ids else None
        if live is not None and live.stored.state is State.PLAYING:
            self._lobby.charge(live.stored.id, live.setup.people_seats[0])
            seat = self._lobby.new_token(live, live.setup.people_seats[0])
        elif len(game_ids) < row["games_due"]:
            live = self._deal(row["id"], row["condition"], game_in_study=len(game_ids))
            seat = self._lobby.take_seat(live, name=None)
        else:
            return {"state": "done", "code": self.settings.completion_code or row["code"]}
        assert live.setup.game_in_study is not None
        number = live.setup.game_in_study + 1
        return {"state": "playing", "token": seat.token, "game": number, "games": row["games_due"]}

    def _row_of(self, participant: str) -> sqlite3.Row | None:
        rows = self._database.execute("SELECT * FROM participants WHERE id = ?", (participant,))
        row: sqlite3.Row | None = rows.fetchone()
        return row

    def _deal(self, participant: str, condition_name: str, game_in_study: int) -> LiveGame:
        settings = self.settings
        condition = settings.conditions[condition_name]
        rules = settings.rules(condition_name)
        if settings.guided_first and game_in_study == 0:
            setup = dealing.guided_setup(self._lobby.offer, rules)
        else:
            setup = dealing.dealt_setup(self._lobby.offer, rules, condition.table, condition.seats, 1, condition.role)
            setup.questions_at = settings.questions_at
        setup.move_seconds = settings.move_seconds
        setup.condition = condition_name
        setup.game_in_study = game_in_study
        return self._lobby.new_game(setup, participant)

    def _next_condition(self) -> str:
        """The one with the fewest participants who count, so a drop-out's place is filled again. Ties are drawn."""
        sizes = Counter(each.condition for each in self._counted(progress_of_all(self._database)))
        fewest = min(sizes[name] for name in self.settings.conditions)
        return dealing.rng.choice([name for name in self.settings.conditions if sizes[name] == fewest])

    def _counted(self, everyone: list[Progress]) -> list[Progress]:
        """Those who have finished with a result of their own, or are still playing."""
        active_since = time.time() - 60 * self.settings.dropout_minutes
        finished = [each for each in everyone if each.is_done and each.own_results > 0]
        playing = [each for each in everyone if not each.is_done and each.active_at >= active_since]
        return finished + playing

    def _design(self) -> Json:
        """All that decides what participants meet. Wording, codes and the number of participants may change."""
        settings = self.settings
        design: Json = {
            "games": settings.games,
            "guided_first": settings.guided_first,
            "questions_at": sorted(settings.questions_at),
            "move_seconds": settings.move_seconds,
            "the list of conditions": sorted(settings.conditions),
        }
        for name, condition in settings.conditions.items():
            rules = settings.rules(name)
            opponents = self._lobby.offer.opponents(rules, condition.table, condition.seats)
            design[f"the rules of {name}"] = [rules.env_id, rules.stored_options, rules.rules_hash]
            design[f"the role of {name}"] = condition.role
            design[f"the opponents of {name}"] = [condition.table, condition.seats, opponents.policies]
        return design

    def _keep_design(self) -> None:
        design = json.dumps(self._design())
        if self._database.execute("SELECT 1 FROM participants").fetchone() is None:
            self._database.execute("REPLACE INTO study (rowid, design) VALUES (1, ?)", (design,))
            return
        earlier = json.loads(self._database.execute("SELECT design FROM study").fetchone()["design"])
        for what, value in json.loads(design).items():
            if earlier.get(what) != value:
                raise ValueError(
                    f"This data folder's participants joined a study with another design. The setting for {what} was "
                    f"{earlier.get(what)!r}, and now it is {value!r}. "
                    "Change it back, or give the new study a new --data folder."
                )
