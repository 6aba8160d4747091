"""Train the value networks of luck adjustment: `python -m tools.train_values NAME`.

Each learns every seat's win share by TD(lambda), from games that are mostly `expert`'s. It starts from the hidden
layers of `expert`, or from another of these networks.
"""

import time
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
import typer
from numpy.typing import NDArray

import agents
from agents.expert import expert_file
from agents.games import rules_of
from agents.network.arithmetic import Floats
from agents.network.files import read_policy, seats_weights
from agents.network.fused import hidden_layers, read
from agents.network.layers import is_head
from agents.network.packing import SEATS_3, Packing, aligned
from agents.network.wiring import Wiring
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import DEFAULT_CONTEXT, play_chunks
from experiments.luck.values import ENCODER, FOLDER, ValueNetwork, read_weights, win_share, write_weights
from experiments.selfplay.fused_backward import head_backward, hidden_layers_backward, start_backward_pass
from experiments.training.optimiser import Optimiser
from experiments.training.torch_setup import torch_threads
from tabletop.core.engine import Ints
from tabletop.core.ruleset import Json, Ruleset
from tabletop.jit.kernels import kernel
from tabletop.jit.structs import Structs
from tabletop.play.replaying import Replay, decisions_of


class Recipe(NamedTuple):
    game: str
    options: Json
    batches: int
    start_from: str | None = None  # another recipe; by default `expert`


_EXPANSION = {"edition": "walking_dead", "expansion": True}
RECIPES = {
    "bang": Recipe("bang", {}, batches=500),
    "bang-expansion": Recipe("bang", _EXPANSION, batches=100, start_from="bang"),
    "bang-expansion-walkers": Recipe("bang", _EXPANSION | {"walkers": True}, batches=100, start_from="bang-expansion"),
    "million": Recipe("million", {}, batches=300),
}
_PLAYERS = {"expert": 0.75, "heuristic": 0.2, "random": 0.05}
_TABLE_SIZES = (4, 5, 5, 5, 6, 7, 8)
_FIRST_SEED = 10**9  # far from the seeds of any reported figure
_GAMES_A_BATCH = 512
_SHARE_OF_STATES = 0.25  # neighbouring states are much alike
_LAMBDA = 0.7
_MINIBATCH = 2048
_LEARNING_RATE = 0.002
_WEIGHT_DECAY = 0.02

Observations = NDArray[np.uint8]


class Batch(NamedTuple):
    """Some states of some games, in order of game and step."""

    observations: Observations
    seats: Ints  # by state and place, the seat that is there
    games: Ints
    results: Floats  # by game and seat, the win share


def train(name: Annotated[str, typer.Argument(help=f"One of {', '.join(RECIPES)}.")]) -> None:
    """Train one value network, and replace its shipped file."""
    recipe = RECIPES[name]
    rng = np.random.default_rng(0)
    usual_rules = rules_of(recipe.game, **recipe.options)
    weights = _first_weights(recipe, usual_rules)
    parameters = {name: torch.from_numpy(array) for name, array in weights.items()}  # these share their memory
    optimiser = Optimiser(parameters)
    for number in range(recipe.batches):
        rules = rules_of(recipe.game, **recipe.options, players=int(rng.choice(_TABLE_SIZES)))
        packing = Packing(Wiring(rules, ENCODER), weights)
        network = ValueNetwork.of(weights, rules)
        batch = _play(rules, network, _FIRST_SEED + number, rng)
        values = np.empty(batch.seats.shape, np.float32)
        _predict(network, packing.borrow_works(), batch.observations, values)
        targets = _lambda_returns(values, batch)

        learning_rate = _LEARNING_RATE * (1 - number / recipe.batches)
        gradients = aligned(packing.size, np.float32)
        for rows in np.array_split(rng.permutation(len(targets)), max(len(targets) // _MINIBATCH, 1)):
            (network.weights[:],) = packing.pack(weights)
            _compute_gradients(network, packing.borrow_works(), batch.observations, np.sort(rows), targets, gradients)
            for key, gradient in packing.views(gradients).items():
                parameters[key].grad = torch.from_numpy(gradient.copy())
            with torch_threads(1):
                optimiser.step(learning_rate, _WEIGHT_DECAY)
        optimiser.flush_denormals()
        error = np.mean((values - np.take_along_axis(batch.results[batch.games], batch.seats, 1)) ** 2)
        print(f"batch {number}, {rules.players} players: squared error {error:.4f}, {time.process_time():.0f} s")
    write_weights(FOLDER / f"{name}.safetensors", weights, usual_rules)


def _first_weights(recipe: Recipe, rules: Ruleset) -> dict[str, Floats]:
    if recipe.start_from is not None:
        return read_weights(FOLDER / f"{recipe.start_from}.safetensors", rules)
    file = expert_file("expert", rules)
    policy, _ = seats_weights(file, *read_policy(file, rules), rules, ENCODER)
    hidden = {name: array.copy() for name, array in policy.items() if not is_head(name.partition(".")[0])}
    seat_width = len(hidden["seat.bias"])
    return hidden | {"win_head.weight": np.zeros((seat_width, 1), np.float32), "win_head.bias": np.zeros(1, np.float32)}


def _play(rules: Ruleset, network: ValueNetwork, seed: int, rng: np.random.Generator) -> Batch:
    plan = Plan(rules, agents.mixture(_PLAYERS), None, _GAMES_A_BATCH, seed)
    (chunk,) = play_chunks(plan, range(plan.games), DEFAULT_CONTEXT, keeps_moves=True)
    games = chunk.finished_games(plan)
    decisions = decisions_of(games)
    decisions = decisions[rng.random(len(decisions)) < _SHARE_OF_STATES]
    movers = decisions["seat"].astype(np.int64)

    observations = np.empty((len(decisions), rules.layout(ENCODER).size), np.uint8)
    seen: NDArray[Any] = np.empty((len(games), observations.shape[1]), np.uint8)
    masks = np.empty((len(games), len(rules.actions)), np.int8)
    replay = Replay(games)
    for indices, rows in replay.visit(decisions["row"], decisions["step"]):
        rules.engine.look_many(replay.states, rows, movers[indices], network.spans, seen, masks)
        observations[indices] = seen[: len(rows)]
    observations[:, network.deck_entries] = 0

    seats = (movers[:, None] + np.arange(rules.players)) % rules.players
    results = replay.finish()["win_shares"][:, : rules.players].astype(np.float32)
    return Batch(observations, seats, decisions["row"].astype(np.int64), results)


def _lambda_returns(values: Floats, batch: Batch) -> Floats:
    """The targets by state and place, from the values by state and place."""
    targets = np.empty_like(values)
    _fill_lambda_returns(values, batch.seats, batch.games, batch.results.copy(), targets)
    return targets


@kernel
def _fill_lambda_returns(values: Floats, seats: Ints, games: Ints, later_returns: Floats, targets: Floats) -> None:
    """`later_returns` starts as each game's result by seat, and is carried backwards through the game."""
    for index in range(len(values) - 1, -1, -1):
        for place in range(values.shape[1]):
            game = games[index]
            seat = seats[index, place]
            targets[index, place] = later_returns[game, seat]
            later_returns[game, seat] = _LAMBDA * later_returns[game, seat] + (1 - _LAMBDA) * values[index, place]


@kernel
def _predict(network: ValueNetwork, all_works: Structs, observations: Observations, values: Floats) -> None:
    for first in range(0, len(values), len(all_works)):
        works = all_works[: len(values) - first]
        for slot in range(len(works)):
            read(observations[first + slot], network.routes, works[slot])
        hidden_layers(network.weights, works)
        for slot in range(len(works)):
            for place in range(values.shape[1]):
                values[first + slot, place] = win_share(network.weights, works[slot], place)


@kernel
def _compute_gradients(
    network: ValueNetwork,
    all_works: Structs,
    observations: Observations,
    rows: Ints,
    targets: Floats,
    gradients: Floats,
) -> None:
    """The loss is the mean cross-entropy, whose derivative by a logit is the prediction minus the target."""
    gradients[:] = 0
    for first in range(0, len(rows), len(all_works)):
        works = all_works[: len(rows) - first]
        for slot in range(len(works)):
            read(observations[rows[first + slot]], network.routes, works[slot])
        hidden_layers(network.weights, works)
        for slot in range(len(works)):
            work = works[slot]
            start_backward_pass(work)
            for place in range(targets.shape[1]):
                error = win_share(network.weights, work, place) - targets[rows[first + slot], place]
                logit_grad = error / len(rows)
                head_backward(network.weights, gradients, work.net.win_head, 0, logit_grad, work, SEATS_3 + place)
        hidden_layers_backward(network.weights, gradients, works)


if __name__ == "__main__":
    typer.run(train)
