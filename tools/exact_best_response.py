"""Check `exploit` against OpenSpiel's exact best response, in three-player Kuhn poker.

It needs the extras `train` and `open-spiel`, and the example game: `pip install -e examples/kuhn`.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyspiel
import torch
import typer
from numpy.typing import NDArray

from agents.batching import Batched, batched
from agents.games import heuristics_of, rules_of
from agents.torch_policies import torch_policy
from experiments.selfplay.api import train
from experiments.selfplay.exploiting import exploit
from tabletop.sim.game import Game
from tools.tables import Table, report

CFR_ITERATIONS = (1, 3, 5, 10, 30, 100)  # the first gives the uniformly random policy
_SELF_PLAY_STEPS = 200_000
_SPIEL_GAME = "kuhn_poker(players=3)"
_CHIPS = 6  # at the table; a win share is a seat's part of them
_CARDS = ("jack", "queen", "king", "ace")
_ACTION_LETTERS = "pb"  # as OpenSpiel writes a pass and a bet
_DEALS_TO_SEE_ALL = 200

Policy = Mapping[str, Sequence[tuple[int, float]]]
"""Each action's probability, by OpenSpiel's name of an information state: a card and the betting, as in `2pb`."""


class Target(NamedTuple):
    """One policy in both forms: as our agent, and as OpenSpiel's table."""

    name: str
    agent: Any
    policy: Policy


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


def policy_of(agent: Any) -> Policy:
    """The policy of a learned agent that samples its moves."""
    states = information_states()
    size = rules_of("kuhn").layout().size
    observations = (np.array(list(states))[:, None] >> np.arange(size)) & 1
    logits, _ = torch_policy(agent, "kuhn")(torch.tensor(observations, dtype=torch.float32))
    probs = logits.double().softmax(dim=1).tolist()
    return {name: list(enumerate(row)) for name, row in zip(states.values(), probs, strict=True)}


def heuristics_policy() -> Policy:
    """The policy of Kuhn's `heuristic`, written out from its weights."""
    weights = heuristics_of(rules_of("kuhn")).weights_type.array()[0]
    policy = {}
    for name in information_states().values():
        card = _CARDS[int(name[0])]
        if card == "ace":
            bet = 1.0
        elif "b" not in name:
            bet = float(weights["bluff"])
        else:
            bet = float(weights["call"]) if card == "king" else 0.0
        policy[name] = [(0, 1 - bet), (1, bet)]
    return policy


def cfr_target(iterations: int) -> Target:
    policy = cfr_policy(iterations)
    name = "uniformly random" if iterations == 1 else f"CFR, {iterations} iterations"
    return Target(name, as_agent(policy, f"cfr-{iterations}"), policy)


def targets(folder: Path, seed: int) -> Iterator[Target]:
    """Policies of different strength and kind. The last is trained in this folder."""
    yield from map(cfr_target, CFR_ITERATIONS)
    yield Target("`heuristic`", "heuristic", heuristics_policy())
    learned = train("kuhn", folder, steps=_SELF_PLAY_STEPS, seed=seed, workers=1, evaluation_games=0)
    yield Target(f"self-play, {_SELF_PLAY_STEPS:,} steps", learned, policy_of(learned))


def measure(target: Target, steps: int | None, games: int, seed: int) -> Gain:
    """Exploit a policy with the game's default recipe."""
    with tempfile.TemporaryDirectory() as folder:
        rows = exploit(
            "kuhn", target.agent, folder, steps=steps, games=games, seed=seed, settings={"workers": 1}, average=True
        )
    found, low, high = rows.select("difference", "low", "high").row(-1)
    return Gain(exact_gain(target.policy), found * _CHIPS, low * _CHIPS, high * _CHIPS)


def main(steps: int | None = None, games: int = 200_000, seed: int = 0, out: Path | None = None) -> None:
    """Print the exact gain and that of `exploit`, for policies of different strength."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for target in targets(Path(folder), seed):
            gain = measure(target, steps, games, seed)
            interval = f"{gain.low:.4f} to {gain.high:.4f}"
            share = f"{gain.found / gain.exact:.0%}"
            rows.append([target.name, f"{gain.exact:.4f}", f"{gain.found:.4f}", interval, share])
    headings = ["policy", "exact gain", "exploit's gain", "95% interval", "share of exact"]
    report("Gain of a best response, in chips a hand", Table(headings, rows), out)


if __name__ == "__main__":
    typer.run(main)
