"""The heuristics, the search and the shipped policies. Running this file writes the heuristics' playthrough again."""

import hashlib
import json

import numpy as np
import pytest
import safetensors

import agents
import bang_env
import experiments
from agents.games import heuristics_of, readings_of, rules_of
from agents.insight import policy_output, role_beliefs
from agents.names import make_agent
from agents.pretrained import FOLDER, pretrained_file
from agents.search import Search
from agents.tuning import built_in
from experiments.selfplay.settings import Settings
from experiments.settings_files import read_settings
from tabletop.core.rng import Rng, seed_stream
from tabletop.jit.structs import mirror
from tabletop.play.turn import Turn
from tabletop.sim.game import Game
from tests import ROOT

pytestmark = pytest.mark.slow

PLAYTHROUGH = ROOT / "tests/samples/heuristic_v1.txt"
FIRST_ROW = np.zeros(1, np.int64)
WALKING_DEAD = {"edition": "walking_dead"}
SHIPPED = {
    "bang": ("bang", {}),
    "bang-expansion": ("bang", WALKING_DEAD | {"expansion": True}),
    "bang-expansion-walkers": ("bang", WALKING_DEAD | {"expansion": True, "walkers": True}),
    "million": ("million", {}),
}


def heuristic_playthrough():
    """For each edition: a digest of a hundred games of each style at each table size, and the moves of one game."""
    lines = []
    for label, (game, options) in SHIPPED.items():
        env_id = f"{game}_v0"
        for style in built_in(rules_of(env_id)):
            name = style.replace("heuristic", "heuristic_v1")
            for players in (4, 5, 8):
                rows = experiments.match(env_id, table=name, players=players, games=100, **options)
                decisions = rows["decisions"].sum() // players
                digest = hashlib.sha256(str(rows.select("decisions", "won").rows()).encode()).hexdigest()[:16]
                lines.append(f"{label} {name} {players} players: {decisions} decisions, {digest}")
        lines += moves_of_one_game(rules_of(env_id, **options))
    return "\n".join(lines) + "\n"


def moves_of_one_game(rules):
    heuristics = heuristics_of(rules)
    weights = heuristics.weights_type.array()[0]
    scratch = heuristics.scratch_type.array()[0]
    stream = Rng.array()[0]
    played = Game.deal(rules, 0)
    lines = []
    while not played.is_over:
        seed_stream(stream, 0, 0)
        action = heuristics.choose(mirror(played.states), weights, scratch, stream)
        move = rules.move(action, played.current_seat)
        lines.append(f"  {played.current_seat}: {move}")
        played.apply(move)
    return lines


def test_the_heuristics_are_frozen():
    pinned = PLAYTHROUGH.read_text()
    assert heuristic_playthrough() == pinned, "A better heuristic needs a new name. After a change of rule: make docs"


def midgame(game, seed, moves=40):
    """A game after at least so many of the heuristic's moves, at a decision that is not forced."""
    played = Game.deal(rules_of(game), seed)
    while not played.is_over and (moves > 0 or len(played.legal_actions()) == 1):
        played.apply(agents.choose("heuristic", played, seed))
        moves -= 1
    return played


@pytest.mark.parametrize("game", ["bang", "million"])
@pytest.mark.parametrize("agent", ["search:3000", "pretrained", "expert", "expert:search:200"])
def test_they_move_alike_whatever_is_hidden(game, agent):
    for seed in range(6):
        played = midgame(game, seed, 20)
        other = played.resample(played.current_seat, 5)
        assert other.snapshot() != played.snapshot()
        assert agents.choose(agent, played, seed) == agents.choose(agent, other, seed)


@pytest.mark.parametrize("game", ["bang", "million"])
@pytest.mark.parametrize("name", ["heuristic", "pretrained", "expert"])
def test_beliefs_are_probabilities_by_seat_that_use_nothing_hidden(game, name):
    for seed in range(6):
        played = midgame(game, seed, 20)
        rules = played.rules
        seat = played.current_seat
        agent = make_agent(name, rules)
        beliefs = role_beliefs(agent, rules, played.states, FIRST_ROW)[0]
        assert beliefs.sum(1) == pytest.approx(1, abs=1e-5)
        own_role = readings_of(rules).role_of(played.states[0], seat)
        if own_role >= 0:  # in Millions of Dollars it may be yet to choose
            assert beliefs[seat, own_role] == 1
        resampled = played.resample(seat, 1)
        assert np.array_equal(beliefs, role_beliefs(agent, rules, resampled.states, FIRST_ROW)[0])
        has_network = policy_output(agent, rules, played.states, FIRST_ROW) is not None
        assert has_network == (name != "heuristic")


def test_search_favours_determinizations_that_explain_what_was_seen():
    def share_with_true_roles(played, determinizations):
        return (played.rules.roles(determinizations) == played.rules.roles(played.states)).all(1).mean()

    weighted = []
    plain = []
    for seed in range(15):
        played = midgame("bang", seed)
        if played.is_over:
            continue
        search = Search(played.rules)
        turn = Turn(played, np.random.default_rng(seed))
        fits = search.beliefs(turn)
        weighted.append(share_with_true_roles(played, search.determinizations(turn, fits, 50)))
        plain.append(share_with_true_roles(played, search.determinizations(turn, np.ones_like(fits), 50)))
    assert np.mean(weighted) > 1.5 * np.mean(plain)


def test_search_keeps_to_its_budget():
    played = midgame("bang", 1)
    for budget in (5000, 50_000):
        search = Search(played.rules, budget)
        search.act(Turn(played, np.random.default_rng(0)))
        assert budget <= search.spent < budget + 5000
    with pytest.raises(ValueError, match="budget in search:BUDGET must be a whole number"):
        agents.choose("search:lots", played)


def test_search_beats_its_rollout_policy():
    result = experiments.compare("million", "search:4000", "heuristic", players=4, games=100)
    assert result["low"][0] > 0


def check_shipped(file):
    """Check that a policy is small, and that the settings beside it are those that made it. Return them."""
    assert file.stat().st_size < 3_000_000
    with safetensors.safe_open(file, "numpy") as opened:
        made_with = Settings.read(json.loads(opened.metadata()["settings"]))
    written = Settings.read(read_settings(file.with_suffix(".toml")))
    assert written == made_with
    return made_with


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.filterwarnings("error")  # a warning would say that the rules have changed under it
def test_shipped_policies_are_small_strong_and_come_with_their_settings(name):
    game, options = SHIPPED[name]
    file = pretrained_file(rules_of(game, players=7, **options))
    assert file == FOLDER / f"{name}.safetensors"
    check_shipped(file)
    gains = experiments.compare(game, "pretrained", "heuristic", average=True, games=1000, **options)
    assert gains["low"][-1] > 0


def test_options_without_a_shipped_policy_say_so():
    assert pretrained_file(rules_of("bang", **WALKING_DEAD)) == pretrained_file(rules_of("bang"))
    with pytest.raises(ValueError, match="No pretrained policy fits"):
        agents.choose("pretrained", bang_env.new_game(seed=0, walkers=True, **WALKING_DEAD))


def test_the_average_is_over_roles_within_each_deal():
    rows = experiments.compare("bang", "heuristic", "random", games=400, average=True)
    assert rows["role"][-1] == "average"
    assert rows["difference"][-1] == pytest.approx(rows["difference"][:-1].mean())
    widths = rows["high"] - rows["low"]
    assert widths[-1] < widths[:-1].mean()
    assert rows[:-1].equals(experiments.compare("bang", "heuristic", "random", games=400))


if __name__ == "__main__":
    PLAYTHROUGH.write_text(heuristic_playthrough())
