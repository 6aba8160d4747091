"""From a data folder to ordinary game records. It only reads, so a server may be running on the folder."""

import csv
import json
import re
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from experiments.serve.offer import shared_rules
from experiments.serve.store import Setup, State, StoredGame, read_game, snapshot
from experiments.serve.study import progress_of_all
from tabletop.core.narrator import counted
from tabletop.core.ruleset import Ruleset
from tabletop.inputs.outputs import Kind, checked_destination, has_near_start, have_same_bytes, writing
from tabletop.inputs.terminal import notice
from tabletop.play.game_records import MAX_GAMES, GameRecord, writing_records
from tabletop.play.people import Person

_COLUMNS = ("participant", "condition", "consented_at", "games_due", "games_ended", "own_results", "completion_code")
_PARTICIPANTS = Kind("a list of participants", lambda path: has_near_start(path, _COLUMNS[0], 20), have_same_bytes)


@dataclass
class RecordFile:
    """Games that can share a file, because they are of one kind and share their rules and their agents' policies.

    Attributes:
        conditions: The names of the study's conditions under which its games were played.
        people: How many seats of people have each agent's name, such as `human:abandoned`.
    """

    path: Path
    rules: Ruleset
    policies: dict[str, str] = field(default_factory=dict)
    game_ids: list[int] = field(default_factory=list)
    conditions: set[str] = field(default_factory=set)
    people: Counter[str] = field(default_factory=Counter)

    def has_room_for(self, rules: Ruleset, setup: Setup) -> bool:
        has_same_rules = (rules.env_id, rules.options) == (self.rules.env_id, self.rules.options)
        has_same_policies = all(self.policies.get(name, digest) == digest for name, digest in setup.policies.items())
        return has_same_rules and has_same_policies and len(self.game_ids) < MAX_GAMES


def export(folder: Path, out: Path, participants: Path | None = None) -> list[RecordFile]:
    """Write every game that has started, as the folder holds it at this moment.

    Guided games go to `NAME-guided.jsonl`. If the folder has a study's games, those from outside the study go to
    `NAME-casual.jsonl` and `NAME-casual-guided.jsonl`. All other games go to `out`. A record file has one set of rules,
    so each of these names continues with `-2`, `-3` and so on for games under other rules.

    Args:
        folder: A server's data folder.
        out: The record file to write.
        participants: Also write a study's participants to this CSV file.

    Raises:
        ValueError: If the folder has no database, or no game.
    """
    with snapshot(folder) as database:
        out = checked_destination(out)
        files = _sort_into_files(database, out)
        if not files:
            raise ValueError(f"{folder} has no game to export yet.")
        for file in files:
            with writing_records(file.path, file.rules, len(file.game_ids), file.policies) as write:
                for game_id in sorted(file.game_ids):
                    record = record_of(read_game(database, game_id), file.rules)
                    file.people.update(record.agents[person.seat] for person in record.people)
                    write(record.lines())
        if participants is not None:
            _write_participants(database, participants)
    _note_older_files(out, files)
    return files


def record_of(game: StoredGame, rules: Ruleset) -> GameRecord:
    """The record of a game that has started. The names that people typed are left out."""
    is_abandoned = game.state is State.ABANDONED
    people = [_person(game, seat) for seat in sorted(game.people)]
    agents = list(game.setup.agents)
    for person in people:
        agents[person.seat] = person.agent_name(game.state is State.OVER, is_abandoned)
    steps = list(enumerate(game.moves))
    return GameRecord(
        rules=rules,
        seed=game.setup.seed,
        agents=agents,
        moves=[(move.seat, rules.move(move.action, move.seat)) for move in game.moves],
        outcome=game.outcome,
        winners=game.winners,
        number=game.id,
        policies=game.setup.policies,
        talk={step: move.words for step, move in steps if move.words},
        replies={step: move.reply for step, move in steps if move.reply is not None},
        fallbacks=frozenset(step for step, move in steps if move.is_fallback),
        people=people,
        milliseconds={step: move.milliseconds for step, move in steps if move.milliseconds is not None},
        is_abandoned=is_abandoned,
    )


def _person(game: StoredGame, seat: int) -> Person:
    seated = game.people[seat]
    return Person(
        seat=seat,
        participant=game.participant,
        condition=game.setup.condition,
        game_in_study=game.setup.game_in_study,
        guided=game.setup.is_guided,
        hints=len(seated.hinted_steps),
        taken_over_at=seated.taken_over_at,
        answers={
            answer["step"]: {int(other): role for other, role in answer["roles"].items()} for answer in seated.answers
        },
    )


def _sort_into_files(database: sqlite3.Connection, out: Path) -> list[RecordFile]:
    rows = database.execute("SELECT id, setup FROM games WHERE state != ? ORDER BY id", (State.WAITING,))
    setups = {game_id: Setup(**json.loads(setup)) for game_id, setup in rows}
    has_study = any(setup.condition is not None for setup in setups.values())
    files_by_ending: dict[str, list[RecordFile]] = {}
    left_out = 0
    for game_id, setup in setups.items():
        rules = shared_rules(setup.env_id, setup.options)
        if rules.rules_hash != setup.rules_hash:
            left_out += 1
            continue
        ending = _name_ending(setup, has_study)
        files = files_by_ending.setdefault(ending, [])
        file = next((file for file in files if file.has_room_for(rules, setup)), None)
        if file is None:
            number = f"-{len(files) + 1}" if files else ""
            file = RecordFile(out.with_stem(out.stem + ending + number), rules)
            files.append(file)
        file.game_ids.append(game_id)
        file.policies |= setup.policies
        if setup.condition is not None:
            file.conditions.add(setup.condition)
    if left_out:
        notice(
            f"Note: this export leaves out {counted(left_out, 'game')} whose rules have since changed. "
            "To export such games, use the version of renegade-rl that served them."
        )
    return [file for ending in sorted(files_by_ending) for file in files_by_ending[ending]]


def _name_ending(setup: Setup, has_study: bool) -> str:
    """What a game adds to the name of its file, so that a study's results are never mixed with other games."""
    ending = ""
    if has_study and setup.condition is None:
        ending += "-casual"
    if setup.is_guided:
        ending += "-guided"
    return ending


def _note_older_files(out: Path, files: list[RecordFile]) -> None:
    """A file that is left from an earlier export could be taken for a part of this one."""
    our_names = re.compile(rf"{re.escape(out.stem)}(-casual)?(-guided)?(-\d+)?{re.escape(out.suffix)}")
    written = {file.path for file in files}
    for path in sorted(out.parent.iterdir()):
        if our_names.fullmatch(path.name) and path not in written:
            notice(f"Note: {path} was there before, and is not part of this export.")


def _write_participants(database: sqlite3.Connection, out: Path) -> None:
    with writing(out, _PARTICIPANTS) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(_COLUMNS)
        for each in progress_of_all(database):
            consented_at = datetime.fromtimestamp(each.consented_at, UTC).isoformat(timespec="seconds")
            counts = (each.games_due, each.games_ended, each.own_results)
            rows.writerow([each.participant, each.condition, consented_at, *counts, each.code if each.is_done else ""])
