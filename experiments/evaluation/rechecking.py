"""Showing that a user's code still plays as it did, by playing a few stored games again.

A hash of a bot's file says nothing about the weights that it loads or the modules that it calls. Its moves do.
Models are not asked again: they are known by their identity, and their stored answers stand in for them.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

import polars as pl

from experiments.evaluation import journal, transcripts
from experiments.evaluation.journal import JournalFile
from experiments.evaluation.parts import Frames, Part, PartStore
from experiments.evaluation.playing import RECORD_COLUMN, PlayContext
from experiments.workers import Workers
from tabletop.play.concurrency import GameThreads
from tabletop.play.lineup import BatchAgent

Item = TypeVar("Item")

# These three hold for each set of agents.
_MOST_PARTS_SAMPLED = 8
_GAMES_TO_REPLAY = 8  # if so many are stored. Large parts give more.
_FRACTION_OF_PART_REPLAYED = 0.04
_NOT_COMPARED = (RECORD_COLUMN, transcripts.COLUMN, "fallbacks", "others_fallbacks", "others_bot_calls")


class Verdict(Enum):
    """Each value completes a sentence about the agents."""

    SAME = "they play as they did"
    CHANGED = "they repeat their games, and play differently than they did"
    NOT_REPEATABLE = "it does not repeat its games. A bot does if it draws only on turn.rng, or on turns.draws"
    NOTHING_TO_REPLAY = "none of its stored games can be played again without calling a language model"


class _Sample(NamedTuple):
    """Some stored games of one part."""

    part: Part
    games: range
    journal: JournalFile | None  # that holds them; otherwise the part is finished


def recheck(parts: Sequence[Part], store: PartStore, workers: Workers) -> Verdict:
    """Whether the user's code in these parts is the same as in their stored games."""
    by_agents = defaultdict(list)
    for part in parts:
        if any(plan.runs_users_code() for plan in part.plans) and store.has_games_of(part.name):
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
    jobs = [(sample,) for sample in samples]
    replays = list(workers.map_games(_play_afresh, jobs))  # finish them all, since the loop uses the workers again
    for sample, replayed in zip(samples, replays, strict=True):
        stored = _stored_frames(sample, store)
        if _agree(replayed, stored, sample.games) or _agrees_as_a_whole(sample, stored, workers):
            continue
        # If a second replay matches the first, the agents are deterministic, and so they must have changed.
        (replayed_again,) = workers.map_games(_play_afresh, [(sample,)])
        return Verdict.CHANGED if _agree(replayed, replayed_again, sample.games) else Verdict.NOT_REPEATABLE
    return Verdict.SAME


def _samples(parts: Sequence[Part], store: PartStore, workers: Workers) -> list[_Sample]:
    # Only a journal holds a model's answers. A cluster's nodes may not see the journals' disk.
    calls_llm = any(plan.has_identified_llm() for plan in parts[0].plans)
    finished = [] if calls_llm else [part for part in parts if store.has(part.name)]
    journalled = [] if workers.ray else [sample for part in parts for sample in _journalled_games(part, store)]

    # Finished parts can supply most of the games, if there are any.
    samples = _spread(journalled, _GAMES_TO_REPLAY // 2 if finished else _GAMES_TO_REPLAY)
    chosen = _spread(finished, _MOST_PARTS_SAMPLED)
    for part in chosen:
        count = math.ceil(max(len(part.games) * _FRACTION_OF_PART_REPLAYED, _GAMES_TO_REPLAY / len(chosen)))
        length = part.plans[0].series_length
        whole_series = math.ceil(count / length) * length
        samples.append(_Sample(part, part.games[:whole_series], None))
    return samples


def _journalled_games(part: Part, store: PartStore) -> list[_Sample]:
    """A sample for each saved game, or for each whole series."""
    path = store.journal_of(part.name)
    file = JournalFile(path, header={})
    length = part.plans[0].series_length
    ends = [number + 1 for number in journal.game_numbers(path) if (number + 1) % length == 0]
    return [_Sample(part, range(end - length, end), file) for end in ends]


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many of the items, from the first to the last in even steps."""
    if len(items) <= most:
        return list(items)
    return [items[step * (len(items) - 1) // (most - 1)] for step in range(most)]


def _play_afresh(sample: _Sample, threads: GameThreads | None) -> Frames:
    answers = None if sample.journal is None else journal.model_answers(sample.journal.path, sample.games)
    return sample.part.play(sample.games, PlayContext(threads, model_answers=answers))


def _stored_frames(sample: _Sample, store: PartStore) -> Frames:
    if sample.journal is None:
        return store.read(sample.part.name).frames
    return sample.part.play(sample.games, PlayContext(journal=sample.journal))  # this asks no agent


def _agrees_as_a_whole(sample: _Sample, stored: Frames, workers: Workers) -> bool:
    """A network may round differently in a smaller batch, so a batched agent gets a second try, at the whole part."""
    agents = [agent for plan in sample.part.plans for agent in plan.lineup.players()]
    if sample.journal is not None or not any(isinstance(agent, BatchAgent) for agent in agents):
        return False
    whole = sample._replace(games=sample.part.games)
    (replayed,) = workers.map_games(_play_afresh, [(whole,)])
    return _agree(replayed, stored, whole.games)


def _agree(replayed: Frames, stored: Frames, games: range) -> bool:
    """`stored` may hold later games too. A part that an earlier release stored may lack columns."""
    for name in replayed.keys() & stored.keys():
        new = replayed[name]
        old = stored[name]
        has_one_row_a_game = "game" not in old.columns
        old = old.head(len(games)) if has_one_row_a_game else old.filter(pl.col("game") < games.stop)
        columns = [column for column in new.columns if column in old.columns and column not in _NOT_COMPARED]
        if not new.select(columns).equals(old.select(columns)):
            return False
    return True
