"""Deciding whether the games that wait in a store belong to a job. Games of different agents are never mixed.

Nor are they deleted. Games that cannot be reused either make the job stop with an error, or are moved aside.
"""

import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from experiments.evaluation import journal, results, transcripts
from experiments.evaluation.parts import Job, PartStore
from experiments.evaluation.plans import Plan, loaded_agent_hashes
from experiments.evaluation.playing import RECORD_COLUMN
from experiments.evaluation.rechecking import Verdict, recheck
from experiments.workers import Workers
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json
from tabletop.inputs.terminal import notice

TRUST_VARIABLE = "RENEGADE_TRUST_AGENTS"
"""With this environment variable set to 1, the user vouches for their agents, and no game is played again."""


def stored_header(job: Job) -> Json:
    """What each of the job's files carries, so that another job does not take them for its own.

    This is the job's header, with hashes of the policies that users' files wrap and of the language models that they
    call. Any other change to a user's code is caught by playing games again, in `rechecking`.
    """
    return _compact(job.header | loaded_agent_hashes(job.plans))


def prepare_store(job: Job, header: Json, store: PartStore, workers: Workers) -> None:
    """Leave in the store only such games as this job may reuse.

    Raises:
        ValueError: If it holds another job's work, and that was more than a few quick games.
    """
    differences = _differences(header, store)
    if differences:
        _refuse_or_set_aside(job, store, f"differs from this one in {', '.join(differences)}")
    if not store.is_empty():
        _check_agents(job, store, workers)
    if any(plan.is_recorded for plan in job.plans):
        lacking_moves = [name for name in store.finished() if not _has_column(store.file(name), RECORD_COLUMN)]
        store.set_aside(lacking_moves)
    if any(plan.is_transcribed for plan in job.plans):
        _warn_of_missing_calls(store)
    if any(plan.calls_llm() for plan in job.plans) and not _is_sure_to_resume(job.plans):
        notice(
            "If this run is interrupted, it may not resume. To make sure that it can, give each TextAgent a name and "
            "every other bot a `version` attribute."
        )


def _compact(header: Json) -> Json:
    """The header as JSON gives it back, with a hash for each list of positions, since every part repeats it."""

    def with_hashed_positions(fields: Json) -> Json:
        if isinstance(fields.get("positions"), list):
            fields["positions"] = digest(json.dumps(fields["positions"], sort_keys=True).encode())
        return fields

    compact: Json = json.loads(json.dumps(header), object_hook=with_hashed_positions)
    return compact


def _differences(header: Json, store: PartStore) -> list[str]:
    for stored in map(_compact, store.headers()):
        if differences := results.differences(header, stored):
            return differences
        if results.shard_of(header) != results.shard_of(stored):
            return ["the shard"]
    return []


def _refuse_or_set_aside(job: Job, store: PartStore, how_it_differs: str, advice: str = "") -> None:
    """Raise if the store holds costly work. A few quick games, as from before a bot was fixed, are moved aside."""
    if store.finished() or any(map(journal.was_costly, store.journals())):
        raise ValueError(
            f"{store.folder} holds parts of an unfinished {job.kind} that {how_it_differs}. "
            f"Run that {job.kind} again to finish it, delete the folder, or choose another output file.{advice}"
        )
    notice(f"Not resuming from {store.folder}: the few games there belong to a {job.kind} that {how_it_differs}.")
    store.set_aside()


def _check_agents(job: Job, store: PartStore, workers: Workers) -> None:
    if not all(plan.is_identifiable() for plan in job.plans):
        notice(
            f"Not resuming from {store.folder}: a run can be resumed only if its agents can be identified. Give an "
            "agent object a `version` attribute to allow this."
        )
        store.set_aside()
        return
    if os.environ.get(TRUST_VARIABLE) == "1":
        return

    verdict = recheck(job.parts, store, workers)
    if verdict is Verdict.CHANGED:
        advice = f" If you are sure that no agent has changed, set {TRUST_VARIABLE}=1."
        how = "differs from this one in an agent's play: a stored game was played differently"
        _refuse_or_set_aside(job, store, how, advice)
    elif verdict is not Verdict.SAME:
        cause = f"an agent has no `version` attribute, and cannot be verified as unchanged, because {verdict.value}"
        calls_llm = any(plan.calls_llm() for plan in job.plans) or any(map(journal.has_calls, store.journals()))
        if calls_llm:  # starting again would cost money
            raise ValueError(
                f"The games in {store.folder} cannot be resumed: {cause}. If you are sure that nothing has changed, "
                f"set {TRUST_VARIABLE}=1. Otherwise delete the folder, or choose another output file."
            )
        notice(f"Not resuming from {store.folder}: {cause}.")
        store.set_aside()


def _is_sure_to_resume(plans: Sequence[Plan]) -> bool:
    return all(plan.is_identifiable() and not plan.has_unidentified_llm() for plan in plans)


def _warn_of_missing_calls(store: PartStore) -> None:
    lacks_calls = any(not _has_column(store.file(name), transcripts.COLUMN) for name in store.finished())
    if lacks_calls or any(map(journal.lacks_prompts, store.journals())):
        warnings.warn(
            f"The games in {store.folder} were played without a transcript, so the new transcript lacks their calls "
            "or prompts.",
            stacklevel=2,
        )


def _has_column(file: Path, name: str) -> bool:
    return name in results.scan_rows(file).collect_schema()
