"""Running a study from its settings to its report."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

from agents.games import game_to_resume
from agents.lineups import policy_hashes
from agents.network.hashes import released_hash
from experiments.evaluation.driver import Job, run_job
from experiments.evaluation.parts import Frames, Part, PartStore, PlayedPart
from experiments.evaluation.results import PathLike
from experiments.evaluation.upgrading import released_hashes
from experiments.settings_files import announce_code
from experiments.studies.folder import StudyFolder, read_study
from experiments.studies.settings import Given, load_study, module_of, study_name
from experiments.studies.study import Match
from experiments.workers import Workers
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
        PartStore(folder.parts).remove()
        return redraw_study(folder.path)


def _play_into(folder: StudyFolder, matches: list[Match], head: Json, workers: Workers, progress: bool) -> None:
    if folder.is_from_first_release():
        matches = [replace(match, plan=replace(match.plan, released_streams=True)) for match in matches]
    described, has_objects = (
        [match.describe() for match in matches],
        not all(each.plan.is_identifiable() for each in matches),
    )
    if not has_objects and folder.awaits_its_report(described):
        notice(f"Resuming from the rows in {folder.path}.")
        return
    if folder.report.exists():
        notice(f"Note: {folder.path} already holds this study, which will be replaced.")
    with run_job(job_of(matches, PartStore(folder.parts)), workers, progress) as played:
        tables, seconds = gathered(matches, played)
        rules = matches[0].plan.rules
        head = {"env_id": rules.env_id, "rules_hash": rules.rules_hash, **head, "matches": described}
        folder.write(tables, head | {"processor_seconds": seconds, "version": metadata.version("renegade-rl")})


def job_of(matches: Sequence[Match], store: PartStore | None) -> Job:
    """Each part's name has a hash of its match, so the job needs no header."""
    keys = [_key(match) for match in matches]
    parts = [
        Part(f"{key}-{games.start}", games, match.play)
        for match, key in zip(matches, keys, strict=True)
        for games in match.parts()
    ]
    return Job("study", "Playing", [match.plan for match in matches], parts, store)


def gathered(matches: Sequence[Match], played: Iterable[PlayedPart]) -> tuple[Frames, float]:
    """The study's tables, and the CPU seconds that their games took."""
    numbers = [number for number, match in enumerate(matches) for _ in match.parts()]
    labels = {name: [match.labels[name] for match in matches] for name in matches[0].labels}
    kinds = {name: pl.Enum(list(dict.fromkeys(values))) for name, values in labels.items()}
    pieces, total = defaultdict(list), 0.0
    for (tables, seconds), number in zip(played, numbers, strict=True):
        front = {name: pl.lit(labels[name][number], kind) for name, kind in kinds.items()}
        front = {"match": pl.lit(number, pl.Int32), **front}
        for name, piece in tables.items():
            pieces[name].append(piece.with_columns(**front).select(*front, pl.exclude(front)))
        total += seconds
    return {name: pl.concat(frames, how="diagonal_relaxed") for name, frames in pieces.items()}, total


def _key(match: Match) -> str:
    """A study that the first release began keeps the names that it gave to its parts."""
    released = released_hashes(match.plan.lineup, match.plan.files()) if match.plan.released_streams else {}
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
