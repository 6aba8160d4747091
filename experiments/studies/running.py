"""Running a study from its settings to its report."""

import json
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

from agents.games import game_to_resume
from agents.names import policy_hashes
from agents.network.hashes import released_hash
from experiments.evaluation.parts import Part, Tables, play_in_parts
from experiments.evaluation.results import PathLike
from experiments.settings_files import announce_code
from experiments.studies.folder import StudyFolder, read_study
from experiments.studies.settings import Given, load_study, module_of, study_name
from experiments.studies.study import Match
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json
from tabletop.inputs.outputs import claimed_folder
from tabletop.inputs.terminal import notice
from tabletop.registry import env_id_of


def run_study(
    name: str,
    out: PathLike,
    settings: Given = None,
    *,
    quick: bool = False,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    **changes: Any,
) -> Path:
    """Play a study, write its rows, figures and report to the folder `out`, and give the report's path.

    settings: a TOML file or a mapping. What it leaves out keeps the study's own value.
    quick: far fewer games, as the table `quick` of the settings says.
    workers, ray: local processes, or a cluster's address. The rows do not depend on them.
    changes: single settings, which come before all others.
    """
    name, folder, pool = study_name(name), StudyFolder(out), Workers(workers, ray)
    study = load_study(name, settings, quick, changes)
    if settings is not None and not isinstance(settings, Mapping):
        announce_code(settings)
    with claimed_folder(folder.path, "a study"):
        study = replace(study, game=env_id_of(game_to_resume(study.game, folder.env_id(study.game))))
        study.check(folder.path)
        used = {"study": name, **asdict(study)}
        folder.claim(used)
        study.prepare(folder.path, pool, progress)
        _play_into(folder, study.matches(folder.path), {"settings": used, "quick": quick}, pool, progress)
        shutil.rmtree(folder.parts, ignore_errors=True)
        return redraw_study(folder.path)


def _play_into(folder: StudyFolder, matches: list[Match], head: Json, workers: Workers, progress: bool) -> None:
    if folder.is_from_first_release():
        matches = [replace(match, plan=replace(match.plan, released_streams=True)) for match in matches]
    described, has_objects = (
        [match.describe() for match in matches],
        any(each.plan.has_unnamed_code() for each in matches),
    )
    if not has_objects and folder.awaits_its_report(described):
        notice(f"Resuming from the rows in {folder.path}.")
        return
    if folder.report.exists():
        notice(f"Note: {folder.path} already holds this study, which will be replaced.")
    if has_objects and folder.parts.exists():
        notice(f"Not resuming from {folder.parts}: an agent is an object, and may have changed.")
        shutil.rmtree(folder.parts)
    tables, seconds = play(matches, folder.parts, workers, progress)
    rules = matches[0].plan.rules
    head = {"env_id": rules.env_id, "rules_hash": rules.rules_hash, **head, "matches": described}
    folder.write(tables, head | {"processor_seconds": seconds, "version": metadata.version("renegade-rl")})


def play(matches: Sequence[Match], waiting: Path, workers: Workers, progress: bool) -> tuple[Tables, float]:
    """Give the study's tables, and the processor's seconds that their games took."""
    numbers, parts = [], []
    for number, (match, key) in enumerate(zip(matches, map(_key, matches), strict=True)):
        for games in match.parts():
            numbers.append(number)
            parts.append(Part(match.play, games, waiting / f"{key}-{games.start}"))
    labels = {name: [match.labels[name] for match in matches] for name in matches[0].labels}
    kinds = {name: pl.Enum(list(dict.fromkeys(values))) for name, values in labels.items()}
    pieces, total = defaultdict(list), 0.0
    with progress_bar("Playing", len(parts), progress) as advance:
        for (tables, seconds), number in zip(play_in_parts(parts, {}, workers), numbers, strict=True):
            front = {name: pl.lit(labels[name][number], kind) for name, kind in kinds.items()}
            front = {"match": pl.lit(number, pl.Int32), **front}
            for name, piece in tables.items():
                pieces[name].append(piece.with_columns(**front).select(*front, pl.exclude(front)))
            total += seconds
            advance(1)
    return {name: pl.concat(frames, how="diagonal_relaxed") for name, frames in pieces.items()}, total


def _key(match: Match) -> str:
    """A study that the first release began keeps the names that it gave to its parts."""
    released = match.plan.released_hashes() if match.plan.released_streams else {}
    if not (released and all(released.values())):
        return digest(json.dumps(match.describe()).encode())
    policies = policy_hashes(match.plan.lineup, released_hash)
    return digest(json.dumps(match.describe() | released | {"policies": policies}).encode())


def redraw_study(out: PathLike) -> Path:
    """Make a finished study's figures, tables and report again from its rows. No game is played."""
    from experiments.studies.pages import write_report  # imports Matplotlib

    folder = StudyFolder(out)
    head, tables = folder.header(), read_study(out)
    name = head["settings"]["study"]
    report = module_of(name, "report").report(load_study(name, head["settings"] | {"game": head["env_id"]}), tables)
    with claimed_folder(folder.path, "a study"):
        write_report(report, head, tables["rows"], folder)
    return folder.report
