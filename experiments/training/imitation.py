"""The imitation start of both trainers.

It is DAgger: the policy plays its own moves, and is trained to predict the heuristic's move in each position that it
reaches. It therefore also learns to recover from its own mistakes. The value is trained as in PPO meanwhile.
"""

import torch

from agents.lineups import make_lineup
from experiments.training.notes import Progress
from experiments.training.settings import TrainingSettings
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Ruleset
from tabletop.play.arena import Arena
from tabletop.play.standalone import StandaloneAgent


def imitation_budget(settings: TrainingSettings) -> int:
    """The number of steps for which a run imitates."""
    budget = min(settings.imitation_steps, settings.steps // 5)
    is_cut_too_short = budget < min(settings.imitation_steps, settings.MIN_IMITATION_STEPS)
    return 0 if is_cut_too_short else budget


def decide_whether_to_imitate(settings: TrainingSettings, progress: Progress, batch_steps: int = 1) -> bool:
    """Whether the next batch is part of the imitation start.

    The end of imitation is recorded in `progress`, so that a run which is made longer does not imitate again.

    Args:
        settings: The run's settings.
        progress: The run's progress before the batch.
        batch_steps: The number of steps that the batch will have at least.
    """
    if progress.steps + batch_steps > imitation_budget(settings):
        progress.is_past_imitation = True
    return not progress.is_past_imitation


def imitation_loss(log_probs: torch.Tensor) -> torch.Tensor:
    """The cross-entropy, from the log-probabilities that the policy gives to the teacher's actions."""
    return -log_probs.mean()


class Teacher:
    """The heuristic, which labels the learner's decisions. The fused rollouts call its kernel themselves."""

    def __init__(self, rules: Ruleset, games: int) -> None:
        self._heuristic = StandaloneAgent(make_lineup(rules, "heuristic"), games)

    def actions(self, arena: Arena, rows: Ints) -> Ints:
        """What the heuristic would play as the mover in each of these games."""
        tables = arena.tables
        return self._heuristic.actions(tables.states, rows, tables.seeds, 0, arena.bot_games.game)
