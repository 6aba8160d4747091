"""The one driver of long jobs: matches, comparisons, scores, traces and studies.

A job is a list of parts. The driver plays them on the workers, stores each as it is finished, and hands them over in
order. If the job is stopped and run again, stored parts are read and not played. When it is done, they are deleted.
"""

import json
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from experiments.evaluation import journal, results, transcripts
from experiments.evaluation.journal import JournalFile
from experiments.evaluation.parts import ROWS, Frames, Part, PartStore, PlayedPart
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import RECORD_COLUMN, PlayContext, play_rows
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.ruleset import Json
from tabletop.inputs.terminal import notice
from tabletop.inputs.users_code import is_users_fault
from tabletop.play.concurrency import GameThreads


@dataclass(frozen=True)
class Job:
    """What to play, and where to keep it meanwhile.

    Attributes:
        kind: Such as "match", for messages.
        title: Of its progress bar.
        plans: Those whose agents take part. They tell whether stored games can be trusted.
        parts: In the order in which the caller wants them.
        store: Where finished parts wait. Without one, a stopped job starts again.
        header: All that decides the results. Parts with another header belong to another job.
    """

    kind: str
    title: str
    plans: Sequence[Plan]
    parts: Sequence[Part]
    store: PartStore | None = None
    header: Json = field(default_factory=dict)


@contextmanager
def run_job(job: Job, workers: Workers, progress: bool) -> Iterator[Iterator[PlayedPart]]:
    """Give the job's parts in order. Write the outputs inside the block: if it ends well, the parts are deleted.

    Example:
        with run_job(job, workers, progress=True) as parts:
            rows = pl.concat(part.rows for part in parts)
            rows.write_parquet(out)
    """
    with closing(_with_progress(job, workers, progress)) as parts:
        yield parts
    if job.store is not None:
        job.store.remove()


def store_for(
    plans: Sequence[Plan], out: results.PathLike | None, other_output: results.PathLike | None
) -> PartStore | None:
    """Parts wait beside `out`. Without that, bots' slow games are still worth keeping, beside any other output."""
    if out is not None:
        return PartStore.beside(out)
    has_bots = any(plan.has_bots() for plan in plans)
    if other_output is not None and has_bots and _can_resume(plans):
        return PartStore.beside(other_output)
    return None


def rows_only(plan: Plan, games: range, context: PlayContext) -> Frames:
    """With a plan bound to it, this is the `play` of an ordinary part."""
    return {ROWS: play_rows(plan, games, context)}


def _with_progress(job: Job, workers: Workers, progress: bool) -> Generator[PlayedPart, None, None]:
    if job.store is None:
        played_parts = workers.map_games(_play_part, ((part, None) for part in job.parts))
    else:
        played_parts = _resume_and_play(job, job.store, workers)
    total_games = sum(len(part.games) for part in job.parts)
    with closing(played_parts), progress_bar(job.title, total_games, progress) as advance:
        for part, played in zip(job.parts, played_parts, strict=True):
            yield played
            advance(len(part.games))


def _resume_and_play(job: Job, store: PartStore, workers: Workers) -> Generator[PlayedPart, None, None]:
    header = json.loads(json.dumps(job.header))  # as it will be read back, with lists for tuples
    _refuse_other_jobs(job.kind, header, store)
    _drop_unusable_parts(job.plans, store)
    stored = {part.name for part in job.parts if store.has(part.name)}
    _announce_resuming(job, store, len(stored))

    def journal_for(part: Part) -> JournalFile | None:
        if workers.ray:  # a cluster's nodes may not see this disk
            return None
        return JournalFile(store.journal_of(part.name), header)

    to_play = [(part, journal_for(part)) for part in job.parts if part.name not in stored]
    with closing(workers.map_games(_play_part, to_play)) as newly_played, _saying_where_games_wait(store):
        for part in job.parts:
            if part.name in stored:
                played = store.read(part.name)
            else:
                played = next(newly_played)
                store.write(part.name, played, header)
            store.journal_of(part.name).unlink(missing_ok=True)
            yield played
        next(newly_played, None)  # running it to its end keeps the worker processes for the next job


def _play_part(part: Part, journal_file: JournalFile | None, threads: GameThreads | None) -> PlayedPart:
    """This runs on a worker."""
    started = time.process_time()
    frames = part.play(part.games, PlayContext(threads, journal_file))
    return PlayedPart(frames, time.process_time() - started)


def _can_resume(plans: Sequence[Plan]) -> bool:
    return all(plan.is_identifiable() for plan in plans)


def _refuse_other_jobs(kind: str, header: Json, store: PartStore) -> None:
    """Another job's parts are never overwritten. Its journals are, if their games were quick and free."""
    costly_journals = [file for file in store.journals() if journal.was_costly(file)]
    stored_headers = [*store.headers().values(), *map(journal.header_of, costly_journals)]
    for stored in stored_headers:
        if stored is None:
            continue
        differences = results.differences(header, stored)
        if not differences and results.shard_of(header) != results.shard_of(stored):
            differences = ["the shard"]
        if differences:
            raise ValueError(
                f"{store.folder} holds parts of an unfinished {kind} that differs from this one in "
                f"{', '.join(differences)}. Run that {kind} again to finish it, delete the folder, "
                "or choose another output file."
            )


def _drop_unusable_parts(plans: Sequence[Plan], store: PartStore) -> None:
    """Delete this job's own parts where their agents may have changed, or where they lack the moves for a record."""
    files = list(store.headers())
    if not _can_resume(plans):
        if files:
            notice(
                f"Not resuming from {store.folder}: work can be resumed only if its agents can be identified. "
                "Give an agent object a `version` attribute to allow this."
            )
        elif any(plan.has_model() for plan in plans):
            notice("If this stops, its games are lost: give each TextAgent a name, and each other object a version.")
        for file in files:
            file.unlink()
        return

    if any(plan.is_transcribed for plan in plans):
        lacks_calls = any(not _has_column(file, transcripts.COLUMN) for file in files)
        if lacks_calls or any(map(journal.lacks_prompts, store.journals())):
            warnings.warn(
                f"The games in {store.folder} were played without a transcript, so it lacks their calls or prompts.",
                stacklevel=2,
            )
    if any(plan.is_recorded for plan in plans):
        for file in files:
            if not _has_column(file, RECORD_COLUMN):
                file.unlink()


def _has_column(file: Path, name: str) -> bool:
    return name in results.scan_rows(file).collect_schema()


def _announce_resuming(job: Job, store: PartStore, stored_count: int) -> None:
    has_journals = any(store.journal_of(part.name).exists() for part in job.parts)
    if stored_count or has_journals:
        also = ", and from single games," if has_journals else ""
        notice(f"Resuming from {stored_count} of {len(job.parts)} parts{also} in {store.folder}.")


@contextmanager
def _saying_where_games_wait(store: PartStore) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_users_fault(error) and store.journals():
            error.add_note(f"The finished games wait in {store.folder}, and the same command resumes from them.")
        raise
