"""The one driver of long jobs: matches, comparisons, scores, traces and studies.

A job is a list of parts. The driver plays them on the workers, and hands them to the caller in order, storing each as
it does so. If the job is stopped and run again, stored parts are read and not played, as far as `resuming` allows.
When the job is done, they are deleted.
"""

import inspect
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager

from agents.caveats import warn_of_flaw, warn_outside_training
from experiments.evaluation import journal, results
from experiments.evaluation.journal import JournalFile
from experiments.evaluation.parts import ROWS, Frames, Job, Part, PartStore, PlayedPart, PlayGames
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import PlayContext, play_rows
from experiments.evaluation.resuming import prepare_store, stored_header
from experiments.evaluation.rows import total_of
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.inputs.terminal import notice
from tabletop.inputs.users_code import is_users_fault
from tabletop.play.concurrency import GameThreads


@contextmanager
def run_job(job: Job, workers: Workers, progress: bool) -> Iterator[Iterator[PlayedPart]]:
    """Give the job's parts in order. Take them all and write the outputs inside the block: the parts are then deleted.

    Example:
        with run_job(job, workers, progress=True) as parts:
            rows = pl.concat(part.rows for part in parts)
            rows.write_parquet(out)
    """
    _warn_of_caveats(job)
    if job.store is None:
        played = workers.map_games(_play_part, ((part.play, part.games, None) for part in job.parts))
    else:
        played = _resume_and_play(job, job.store, workers)
    parts = _with_progress_bar(job, _counting_fallbacks(played), progress)
    with closing(played), closing(parts):
        yield parts
        # An exhausted generator counts as closed. Look now, before `closing` closes it in any case.
        has_taken_all = inspect.getgeneratorstate(parts) == inspect.GEN_CLOSED
    if job.store is not None and has_taken_all:
        job.store.delete(part.name for part in job.parts)


def store_for(
    plans: Sequence[Plan], out: results.PathLike | None, other_output: results.PathLike | None
) -> PartStore | None:
    """Parts wait beside `out`. Without that, bots' slow games are still worth keeping, beside any other output."""
    if out is not None:
        return PartStore.beside(out)
    has_bots = any(plan.has_bots() for plan in plans)
    if other_output is not None and has_bots and all(plan.is_identifiable() for plan in plans):
        return PartStore.beside(other_output)
    return None


def rows_only(plan: Plan, games: range, context: PlayContext) -> Frames:
    """With a plan bound to it, this is the `play` of an ordinary part."""
    return {ROWS: play_rows(plan, games, context)}


def _warn_of_caveats(job: Job) -> None:
    playing = {id(part.plans[0]): part.plans[0] for part in job.parts}  # a trace's second plan only reads beliefs
    plans = list(playing.values())
    warn_outside_training(message for plan in plans for message in plan.outside_training())
    is_new = job.store is None or job.store.is_empty()
    if plans and is_new:
        warn_of_flaw(plans[0].rules)


def _with_progress_bar(job: Job, played_parts: Iterator[PlayedPart], shown: bool) -> Generator[PlayedPart, None, None]:
    total_games = sum(len(part.games) for part in job.parts)
    with progress_bar(job.title, total_games, shown) as advance:
        for part, played in zip(job.parts, played_parts, strict=True):
            yield played
            advance(len(part.games))


def _counting_fallbacks(played_parts: Iterator[PlayedPart]) -> Iterator[PlayedPart]:
    """Whatever the caller makes of the games, the user must hear that some moves were random."""
    calls = 0
    fallbacks = 0
    for played in played_parts:
        calls += total_of(played.rows, "bot_calls")
        fallbacks += total_of(played.rows, "fallbacks")
        yield played
    if fallbacks:
        notice(f"Note: {fallbacks:,} of the bots' {calls:,} decisions were fallbacks, and not their own choices.")


def _resume_and_play(job: Job, store: PartStore, workers: Workers) -> Generator[PlayedPart, None, None]:
    header = stored_header(job)
    prepare_store(job, header, store, workers)
    stored = {part.name for part in job.parts if store.has(part.name)}
    _announce_resuming(job, store, stored)

    def journal_for(part: Part) -> JournalFile | None:
        if workers.ray:  # a cluster's nodes may not see this disk
            return None
        return JournalFile(store.journal_of(part.name), header)

    to_play = [(part.play, part.games, journal_for(part)) for part in job.parts if part.name not in stored]
    with closing(workers.map_games(_play_part, to_play)) as newly_played, _saying_where_games_wait(store):
        for part in job.parts:
            if part.name in stored:
                played = store.read(part.name)
            else:
                played = next(newly_played)
                store.write(part.name, played, header)
            # The part's journal can go, unless a language model played: `rechecking` needs its answers.
            if not journal.has_calls(store.journal_of(part.name)):
                store.journal_of(part.name).unlink(missing_ok=True)
            yield played
        next(newly_played, None)  # running it to its end keeps the worker processes for the next job


def _play_part(
    play: PlayGames, games: range, journal_file: JournalFile | None, threads: GameThreads | None
) -> PlayedPart:
    """This runs on a worker. `map_games` adds the argument `threads`."""
    started = time.process_time()
    frames = play(games, PlayContext(threads, journal_file))
    return PlayedPart(frames, time.process_time() - started)


def _announce_resuming(job: Job, store: PartStore, stored: set[str]) -> None:
    has_journals = any(store.journal_of(part.name).exists() for part in job.parts if part.name not in stored)
    if stored or has_journals:
        also = (", and from individually saved games,") if has_journals else ""
        notice(f"Resuming from {len(stored)} of {len(job.parts)} parts{also} in {store.folder}.")


@contextmanager
def _saying_where_games_wait(store: PartStore) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_users_fault(error) and store.journals():
            error.add_note(f"The finished games are saved in {store.folder}, and the same command resumes from them.")
        raise
