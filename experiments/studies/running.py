"""Runs a study, from its settings to its report."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from agents.games import game_to_resume
from experiments.evaluation.driver import run_job
from experiments.evaluation.parts import ROWS, Frames, Job, Part, PartStore, PlayedPart
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import PathLike
from experiments.settings_files import announce_code
from experiments.studies import upgrading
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
    """Play a study, and write its rows, figures and report.

    Args:
        name: The study's name, such as "balance".
        out: The folder to write. If a study was stopped in this folder, it is resumed.
        settings: A TOML file or a mapping. Any setting that it leaves out keeps its default.
        quick: Whether to play far fewer games, as the section `quick` of the settings specifies.
        workers: The number of local processes. The results do not depend on it.
        ray: The address of a Ray cluster to play on, instead of local processes.
        progress: Whether to show progress bars.
        **changes: Individual settings, which take precedence over all others.

    Returns:
        The path of the report.

    Example:
        >>> experiments.run_study("ladder", "runs/ladder", agents=["heuristic", "expert"], games=500)
    """
    name = study_name(name)
    folder = StudyFolder(out)
    pool = Workers(workers, ray)
    study = load_study(name, settings, quick, changes)
    if settings is not None and not isinstance(settings, Mapping):
        announce_code(settings)

    with claimed_folder(folder.path, "a study"):
        begun = folder.begun_settings()
        if earlier_defaults := upgrading.earlier_defaults_in(begun or {}, name):
            study = load_study(name, settings, quick, changes, earlier_defaults)
        begun_env_id = None if begun is None else upgrading.env_id_in(begun, study.game)
        study = replace(study, game=env_id_of(game_to_resume(study.game, begun_env_id)))
        study.check(folder.path)
        used_settings = {"study": name, **asdict(study)}
        folder.claim(used_settings)

        study.prepare(folder.path, pool, progress)
        matches = study.matches(folder.path)
        if begun is not None and upgrading.lacks_env_id(begun):
            matches = [upgrading.as_first_released(match) for match in matches]
        return _play_and_draw(folder, matches, {"settings": used_settings, "quick": quick}, pool, progress)


def redraw_study(out: PathLike) -> Path:
    """Make a finished study's figures, tables and report again from its rows. No game is played.

    Args:
        out: The folder that `run_study` wrote.

    Returns:
        The path of the report.
    """
    from experiments.studies.pages import write_report  # imports Matplotlib

    folder = StudyFolder(out)
    header = folder.header()
    tables = read_study(out)
    name = header["settings"]["study"]
    study = load_study(name, header["settings"] | {"game": header["env_id"]})
    report = module_of(name, "report").report(study, tables)
    with claimed_folder(folder.path, "a study"):
        write_report(report, header, tables[ROWS], folder)
    return folder.report


def _play_and_draw(
    folder: StudyFolder, matches: list[Match], about_run: Json, workers: Workers, progress: bool
) -> Path:
    descriptions = [match.describe() for match in matches]
    store = PartStore(folder.parts)
    job = job_of(matches, store)
    if all(map(_is_known_by_its_hashes, job.plans)) and folder.awaits_its_report(descriptions):
        notice(f"Resuming from the rows in {folder.path}. All the games are played, so only the report remains.")
        report = redraw_study(folder.path)
        store.delete(part.name for part in job.parts)
        return report
    if folder.report.exists():
        notice(f"Note: {folder.path} already holds this study. If the new games differ, the old results will be kept.")

    with run_job(job, workers, progress) as parts:
        played = gathered(matches, parts)
        rules = matches[0].plan.rules
        header = {
            "env_id": rules.env_id,
            "rules_hash": rules.rules_hash,
            **about_run,
            "matches": descriptions,
            "processor_seconds": played.seconds,
            "version": metadata.version("renegade-rl"),
        }
        folder.write(played.tables, header)
        return redraw_study(folder.path)  # the parts are kept until then, since only they can be rechecked


def _is_known_by_its_hashes(plan: Plan) -> bool:
    return plan.is_identifiable() and not plan.runs_users_code() and not plan.calls_llm()


def job_of(matches: Sequence[Match], store: PartStore | None) -> Job:
    """The matches as one job. Each part's name has a hash of its match, so the job needs no header."""
    parts = []
    for match in matches:
        match_hash = digest(json.dumps(upgrading.description_in_part_names(match)).encode())
        parts += [Part(f"{match_hash}-{games.start}", games, match.play, [match.plan]) for games in match.parts()]
    return Job("study", "Playing", parts, store)


class PlayedStudy(NamedTuple):
    tables: Frames
    seconds: float  # of CPU time


def gathered(matches: Sequence[Match], parts: Iterable[PlayedPart]) -> PlayedStudy:
    """Join the parts of `job_of(matches)` into the study's tables, with each match's number and labels in front."""
    label_types = {}
    for name in matches[0].labels:
        values_in_order = dict.fromkeys(match.labels[name] for match in matches)
        label_types[name] = pl.Enum(list(values_in_order))
    match_of_part = [number for number, match in enumerate(matches) for _ in match.parts()]

    pieces = defaultdict(list)
    seconds = 0.0
    for part, number in zip(parts, match_of_part, strict=True):
        labels = {"match": pl.lit(number, pl.Int32)}
        for name, label_type in label_types.items():
            labels[name] = pl.lit(matches[number].labels[name], label_type)
        for table, frame in part.frames.items():
            pieces[table].append(frame.with_columns(**labels).select(*labels, pl.exclude(labels)))
        seconds += part.seconds
    tables = {table: pl.concat(frames, how="diagonal_relaxed") for table, frames in pieces.items()}
    return PlayedStudy(tables, seconds)
