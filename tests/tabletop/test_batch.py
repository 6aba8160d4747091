import pickle

import gymnasium
import numpy as np
import pytest

import agents
import bang_env
import experiments
import million_env
from agents.insight import true_roles

DUEL = {"role_counts": {"sheriff": 1, "renegade": 1}}
DUELS = [
    {"options": DUEL, "players": [{"role": "sheriff", "life": life}, {"role": "renegade", "life": 1}]}
    for life in (1, 2, 3)
]
ENDGAMES = [{"round": 8, "players": [{"cash": cash}, {}, {}, {}]} for cash in (5, 10, 15)]
MOVERS_SEAT = (lambda view: [view["seat"]], gymnasium.spaces.Box(0, 8, (1,)))
both_games = pytest.mark.parametrize("package", [bang_env, million_env], ids=["bang", "million"])
with_positions = pytest.mark.parametrize(
    ("package", "positions"), [(bang_env, DUELS), (million_env, ENDGAMES)], ids=["bang", "million"]
)


def played_on(batch, steps=30):
    for _ in range(steps):
        batch.step(batch.sample())
    return batch


def with_dynamite(deck):
    sheriff = {"role": "sheriff", "life": 1, "table": ["dynamite"]}
    return {"options": DUEL, "players": [sheriff, {"role": "renegade"}], "phase": "start", "deck": deck}


@both_games
@pytest.mark.parametrize("encoder", ["oracle", "history", MOVERS_SEAT], ids=["oracle", "history", "custom"])
def test_a_second_observation_is_that_of_a_batch_with_that_encoder(package, encoder):
    batch = played_on(package.batch(6, seed=1))
    own = batch.observations.copy()
    assert np.array_equal(batch.observe(encoder), played_on(package.batch(6, seed=1, encoder=encoder)).observations)
    assert np.array_equal(batch.observations, own)


@both_games
def test_roles_are_the_true_ones_at_every_step(package):
    batch = package.batch(8, seed=0, players=6)
    seen = set()
    for _ in range(300):
        assert np.array_equal(batch.roles, true_roles(batch.rules, batch.states, np.arange(8)))
        seen.update(batch.roles.flat)
        batch.step(batch.sample())
    assert (-1 in seen) == (package is million_env)
    assert len(seen) >= 4


@both_games
def test_roles_have_the_games_names_and_are_a_copy(package):
    batch = played_on(package.batch(1, seed=0, players=5), steps=6)
    batch.roles[:] = 0
    players = batch.game(0).snapshot()["players"]
    assert [batch.role_names[role] for role in batch.roles[0]] == [player["role"] for player in players]


def test_a_second_observation_checks_its_encoder():
    with pytest.raises(ValueError, match="Did you mean 'oracle'"):
        bang_env.batch(2).observe("orcale")


@with_positions
@pytest.mark.parametrize("encoder", ["flat", MOVERS_SEAT], ids=["flat", "custom"])
def test_game_k_starts_from_position_k_modulo_their_number(package, positions, encoder):
    batch = package.batch(4, seed=3, positions=positions, encoder=encoder, threads=2)
    numbers = np.arange(4)
    is_new = np.ones(4, bool)
    while numbers.min() < 12:
        assert np.array_equal(batch.positions, numbers % 3)
        for row in np.flatnonzero(is_new):
            game = package.from_position(positions[numbers[row] % 3], int(batch.seeds[row]), encoder=encoder)
            assert batch.states[row : row + 1].tobytes() == game.states.tobytes()
            assert batch.seats[row] == game.current_seat
            assert np.flatnonzero(batch.masks[row]).tolist() == sorted(game.legal_actions())
        assert np.array_equal(batch.observations, batch.observe(encoder))
        _, is_new = batch.step(batch.sample())
        numbers[is_new] += 4


def test_a_batch_has_the_deals_of_a_match():
    rows = experiments.match("million", table="random", positions=ENDGAMES, games=4, seed=3).filter(seat=0)
    batch = million_env.batch(4, seed=3, positions=ENDGAMES)
    assert batch.seeds.tolist() == rows["seed"].to_list()
    assert batch.positions.tolist() == rows["position"].to_list()
    assert million_env.batch(4).positions is None


@with_positions
def test_a_batch_with_positions_survives_pickling(package, positions):
    batch = package.batch(4, seed=0, positions=positions)
    copy = pickle.loads(pickle.dumps(batch))
    assert played_on(copy, 200).states.tobytes() == played_on(batch, 200).states.tobytes()


def test_a_game_that_ends_before_any_move_gives_way_to_the_next():
    batch = bang_env.batch(64, seed=0, positions=with_dynamite(deck=[]))
    assert (batch.seeds != bang_env.batch(64, seed=0).seeds).any()
    for _ in range(50):
        assert batch.masks.any(1).all()
        batch.step(batch.sample())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"positions": []}, "positions is empty"),
        ({"positions": DUELS, "players": 5}, "the positions have 2"),
        ({"positions": [DUELS[0], {"turn": "x"}]}, "Position 1"),
        ({"positions": [DUELS[0], with_dynamite(deck=["missed:2s"])]}, "Position 1 ends before anybody"),
    ],
)
def test_bad_positions_are_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        bang_env.batch(2, seed=0, **given)


@pytest.mark.parametrize("agent", ["random", "heuristic", "pretrained"])
def test_some_rows_get_the_actions_that_they_get_among_all(agent):
    batch = played_on(million_env.batch(12, seed=0))
    everywhere = agents.act(agent, batch)
    for rows in ([7, 2, 11], np.arange(12) % 3 == 0, range(4), []):
        assert np.array_equal(agents.act(agent, batch, rows=rows), everywhere[rows])


def test_an_agent_is_asked_about_the_chosen_rows_alone():
    asked = []

    def uniform(observations, masks):
        asked.append(observations)
        return np.zeros(masks.shape)

    batch = million_env.batch(12, seed=0)
    agents.act(agents.batched(uniform), batch, rows=[3, 5])
    assert sorted(np.concatenate(asked).tolist()) == sorted(batch.observations[[3, 5]].tolist())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([4], "from 0 to 3"),
        ([-1], "from 0 to 3"),
        ([1, 1], "twice"),
        ([True, False], "2 booleans"),
        ([0.0], "float64"),
        (2, "shape"),
        ([[0], [1, 2]], "uneven"),
    ],
)
def test_bad_rows_are_refused(rows, cause):
    with pytest.raises(ValueError, match=cause):
        agents.act("random", million_env.batch(4), rows=rows)
