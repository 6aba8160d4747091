"""Check `exploit` against OpenSpiel's exact best response, in three-player Kuhn poker.

It needs the extras `train` and `open-spiel`, and the example game: `pip install -e examples/kuhn`.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyspiel
import typer
from numpy.typing import NDArray

from agents.batching import Batched, batched
from agents.games import rules_of
from experiments.selfplay.best_response import exploit
from tabletop.sim.game import Game
from tools.tables import Table, report

CFR_ITERATIONS = (1, 3, 5, 10, 30)  # the first gives the uniformly random policy
EXPLORING = {"entropy": 0.4, "imitation_steps": 0, "games_at_once": 1024}  # chosen on seed 7
_NEAR_EQUILIBRIUM = (10, 30)
_SPIEL_GAME = "kuhn_poker(players=3)"
_CHIPS = 6  # at the table; a win share is a seat's part of them
_CARDS = ("jack", "queen", "king", "ace")
_ACTION_LETTERS = "pb"  # as OpenSpiel writes a pass and a bet
_DEALS_TO_SEE_ALL = 200

Policy = Mapping[str, Sequence[tuple[int, float]]]
"""Each action's probability, by OpenSpiel's name of an information state: a card and the betting, as in `2pb`."""


class Gain(NamedTuple):
    """What one seat gains by leaving a policy that the other two keep, in chips a hand, as a mean over the seats."""

    exact: float
    found: float
    low: float
    high: float


def cfr_policy(iterations: int) -> Policy:
    """The average policy of counterfactual regret minimisation, which nears an equilibrium as it runs."""
    solver = pyspiel.CFRSolver(pyspiel.load_game(_SPIEL_GAME))
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    policy: Policy = solver.tabular_average_policy().policy_table()
    return policy


def exact_gain(policy: Policy) -> float:
    """OpenSpiel's NashConv is the sum of the seats' gains from their exact best responses."""
    game = pyspiel.load_game(_SPIEL_GAME)
    return float(pyspiel.nash_conv(game, policy) / game.num_players())


def as_agent(policy: Policy, name: str) -> Batched:
    """An agent that looks up OpenSpiel's policy by what it observes in our game."""
    states = information_states()
    codes = np.array(sorted(states))
    probs = [[prob for _, prob in sorted(policy[states[code]])] for code in codes]
    with np.errstate(divide="ignore"):  # a logit of -inf rules an action out
        logits = np.log(probs)

    def look_up(observations: NDArray[Any], masks: object) -> Any:
        return logits[np.searchsorted(codes, _code_of(observations))]

    return batched(look_up, name=name)


def _code_of(observations: NDArray[Any]) -> Any:
    """Read each observation, whose entries are 0 or 1, as a binary number."""
    return observations.astype(np.int64) @ 2 ** np.arange(observations.shape[-1])


def information_states() -> dict[int, str]:
    """OpenSpiel's name for each observation that a mover can have in our game, by the observation's code."""
    names = {}

    def visit(game: Game, betting: str) -> None:
        seat = game.current_seat
        if seat is None:
            return
        card = _CARDS.index(game.view(seat)["players"][seat]["card"])
        names[int(_code_of(game.observe(seat)))] = f"{card}{betting}"
        for action in game.legal_actions():
            child = game.clone()
            child.apply(action)
            visit(child, betting + _ACTION_LETTERS[action])

    rules = rules_of("kuhn")
    for seed in range(_DEALS_TO_SEE_ALL):
        visit(Game.deal(rules, seed), betting="")
    return names


def measure(iterations: int, steps: int, games: int, seed: int, explore: bool = False) -> Gain:
    """Exploit the policy that CFR has after so many iterations, with the default recipe or with `EXPLORING`."""
    policy = cfr_policy(iterations)
    agent = as_agent(policy, f"cfr-{iterations}")
    settings: dict[str, Any] = {"workers": 1}
    if explore:
        settings |= EXPLORING
    with tempfile.TemporaryDirectory() as folder:
        rows = exploit("kuhn", agent, folder, steps=steps, games=games, seed=seed, settings=settings, average=True)
    found, low, high = rows.select("difference", "low", "high").row(0)
    return Gain(exact_gain(policy), found * _CHIPS, low * _CHIPS, high * _CHIPS)


def main(
    steps: int = 1_000_000, games: int = 100_000, seed: int = 0, explore: bool = False, out: Path | None = None
) -> None:
    """Print the exact gain and that of `exploit`, for policies of different strength.

    With --explore, only the strongest policies are exploited, with a large entropy bonus.
    """
    rows = []
    for iterations in _NEAR_EQUILIBRIUM if explore else CFR_ITERATIONS:
        gain = measure(iterations, steps, games, seed, explore)
        name = "uniformly random" if iterations == 1 else f"CFR, {iterations} iterations"
        interval = f"{gain.low:.4f} to {gain.high:.4f}"
        rows.append([name, f"{gain.exact:.4f}", f"{gain.found:.4f}", interval, f"{gain.found / gain.exact:.0%}"])
    headings = ["policy", "exact gain", "exploit's gain", "95% interval", "share of exact"]
    report("Gain of a best response, in chips a hand", Table(headings, rows), out)


if __name__ == "__main__":
    typer.run(main)
