"""Showing that a user's code still plays as it did, by playing a few stored games again.

A hash of a bot's file says nothing about the weights that it loads or the modules that it calls. Its moves do.
Language models are not asked again. Their stored replies answer for them, if the prompts are the same.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

import polars as pl

from agents.text.llm import DifferentRequest
from experiments.evaluation import journal, transcripts
from experiments.evaluation.journal import JournalFile
from experiments.evaluation.parts import Frames, Part, PartStore
from experiments.evaluation.playing import RECORD_COLUMN, PlayContext
from experiments.workers import Workers
from tabletop.play.concurrency import GameThreads
from tabletop.play.lineup import BatchAgent, SearchAgent

Item = TypeVar("Item")

# Some games of every stored part are played again, since one part may be the only one to show a role or a size.
_FRACTION_OF_PART_REPLAYED = 0.02
_GAMES_TO_REPLAY = 8  # at least, for each set of agents, if so many are stored
_ROUNDS_TO_SHOW_RANDOMNESS = 8
# A replay that sends a model another prompt than the stored one stops there. It gives only this frame, with a hash of
# the prompt, so that two such replays can still be compared.
_DIFFERENT_REQUEST = "different request"
_NOT_COMPARED = (RECORD_COLUMN, transcripts.COLUMN, "fallbacks", "others_fallbacks", "others_bot_calls")


class Verdict(Enum):
    """The last two values are shown to the user, after "because"."""

    SAME = auto()
    CHANGED = auto()
    NOT_REPEATABLE = (
        "its games are not reproducible. A bot's games are reproducible if all its randomness comes from turn.rng or "
        "turns.draws"
    )
    NOTHING_TO_REPLAY = "none of its stored games can be played again here"


class _Sample(NamedTuple):
    """Some stored games of one part."""

    part: Part
    games: range
    journal: JournalFile | None  # that holds them; otherwise the part is finished


def recheck(parts: Sequence[Part], store: PartStore, workers: Workers) -> Verdict:
    """Whether the user's code in these parts is the same as in their stored games. The rule is:

    - If the replays agree with the stored games, it is the SAME.
    - If they differ, and are deterministic, it has CHANGED, even if it has a version.
    - If they are random, or there are none, it counts as the SAME only if all of it has versions.
    """
    by_agents = defaultdict(list)
    for part in parts:
        may_differ = any(plan.runs_users_code() or plan.calls_llm() for plan in part.plans)
        if may_differ and store.has_games_of(part.name):
            by_agents[tuple(map(id, part.plans))].append(part)
    for own_parts in by_agents.values():
        verdict = _recheck_agents(own_parts, store, workers)
        if verdict is Verdict.CHANGED:
            return verdict
        # Where playing again can tell nothing, the user's versions are trusted.
        is_versioned = all(plan.has_versions() for plan in own_parts[0].plans)
        if verdict is not Verdict.SAME and not is_versioned:
            return verdict
    return Verdict.SAME


def _recheck_agents(parts: Sequence[Part], store: PartStore, workers: Workers) -> Verdict:
    """These parts all have the same agents."""
    samples = _samples(parts, store, workers)
    if not samples:
        return Verdict.NOTHING_TO_REPLAY
    replays = _replay(samples, workers)
    for sample, replayed in zip(samples, replays, strict=True):
        stored = _stored_frames(sample, store)
        if not _agree(replayed, stored, sample.games) and not _agrees_as_a_whole(sample, stored, workers):
            # Agents that go the same way every time must have changed. Others may only have drawn otherwise.
            return Verdict.CHANGED if _are_deterministic(samples, replays, workers) else Verdict.NOT_REPEATABLE
    return Verdict.SAME


def _replay(samples: Sequence[_Sample], workers: Workers) -> list[Frames]:
    return list(workers.map_games(_play_afresh, [(sample,) for sample in samples]))


def _are_deterministic(samples: Sequence[_Sample], replays: Sequence[Frames], workers: Workers) -> bool:
    """A versioned bot is resumed if it proves to be random, so it gets more rounds to show that.

    One that seldom explores could repeat a few games by luck.
    """
    is_versioned = all(plan.has_versions() for plan in samples[0].part.plans)
    for _ in range(_ROUNDS_TO_SHOW_RANDOMNESS if is_versioned else 1):
        for sample, first, again in zip(samples, replays, _replay(samples, workers), strict=True):
            if not _agree(again, first, sample.games):
                return False
    return True


def _samples(parts: Sequence[Part], store: PartStore, workers: Workers) -> list[_Sample]:
    # Only a journal holds a model's replies, and a cluster's nodes may not see the journals' disk.
    calls_llm = any(plan.calls_llm() for plan in parts[0].plans)
    samples = []
    for part in parts:
        game_count = math.ceil(max(len(part.games) * _FRACTION_OF_PART_REPLAYED, _GAMES_TO_REPLAY / len(parts)))
        series_length = part.plans[0].series_length
        series_count = math.ceil(game_count / series_length)
        if store.journal_of(part.name).exists():
            if not workers.ray:
                samples += _spread(_journalled_games(part, store), series_count)
        elif not calls_llm:
            samples.append(_Sample(part, part.games[: series_count * series_length], None))
    return samples


def _journalled_games(part: Part, store: PartStore) -> list[_Sample]:
    """A sample for each saved game, or for each whole series."""
    path = store.journal_of(part.name)
    file = JournalFile(path, header={})
    length = part.plans[0].series_length
    ends = [number + 1 for number in journal.game_numbers(path) if (number + 1) % length == 0]
    return [_Sample(part, range(end - length, end), file) for end in ends]


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many of the items, in even steps."""
    if len(items) <= most:
        return list(items)
    return [items[step * len(items) // most] for step in range(most)]


def _play_afresh(sample: _Sample, threads: GameThreads | None) -> Frames:
    if sample.journal is None:
        return sample.part.play(sample.games, PlayContext(threads))
    stored_calls = journal.calls_in(sample.journal.path, sample.games)
    try:
        return sample.part.play(sample.games, PlayContext(stored_calls=stored_calls))
    except DifferentRequest as difference:
        return {_DIFFERENT_REQUEST: pl.DataFrame({"request": [str(difference)]})}


def _stored_frames(sample: _Sample, store: PartStore) -> Frames:
    if sample.journal is None:
        return store.read(sample.part.name).frames
    return sample.part.play(sample.games, PlayContext(journal=sample.journal))  # this asks no agent


def _agrees_as_a_whole(sample: _Sample, stored: Frames, workers: Workers) -> bool:
    """A network may round differently in a smaller batch, so a batched agent gets a second try, at the whole part."""
    agents = [agent for plan in sample.part.plans for agent in plan.lineup.single_agents()]
    if sample.journal is not None or not any(isinstance(agent, BatchAgent | SearchAgent) for agent in agents):
        return False
    whole = sample._replace(games=sample.part.games)
    (replayed,) = workers.map_games(_play_afresh, [(whole,)])
    return _agree(replayed, stored, whole.games)


def _agree(replayed: Frames, stored: Frames, games: range) -> bool:
    """`stored` may hold later games too. A part that an earlier release stored may lack columns."""
    if (_DIFFERENT_REQUEST in replayed) != (_DIFFERENT_REQUEST in stored):
        return False
    for name in replayed.keys() & stored.keys():
        new = replayed[name]
        old = stored[name]
        has_one_row_a_game = "game" not in old.columns
        old = old.head(len(games)) if has_one_row_a_game else old.filter(pl.col("game") < games.stop)
        columns = [column for column in new.columns if column in old.columns and column not in _NOT_COMPARED]
        if not new.select(columns).equals(old.select(columns)):
            return False
    return True
