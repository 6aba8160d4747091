"""Bad input names its cause, suggests the nearest name, and changes nothing."""

import numpy as np
import pytest

import agents
import bang_env
import experiments


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": 9}, "players must be a whole number from 4 to 8, not 9"),
        ({"players": 5.5}, "players must be a whole number"),
        ({"players": True}, "players must be a whole number"),
        ({"oficial": True}, "Unknown option 'oficial'. Did you mean 'official'"),
        ({"official": "no"}, "official must be true or false"),
        ({"edition": "walking"}, "Did you mean 'walking_dead'"),
        ({"expansion": True}, "classic edition has no expansion"),
        ({"walkers": True}, "classic edition has no walkers"),
        ({"without": ["dynamit"]}, "Unknown card 'dynamit'. Did you mean 'dynamite'"),
        ({"without": ["tank"]}, "needs edition='walking_dead' with expansion=True"),
        ({"edition": "walking_dead", "without": ["beer"]}, "Did you mean 'first_aid'"),
        ({"roles": ["sheriff", "outlaw", "outlaw", "outlaw"]}, "roles of 4 players are sheriff, outlaw, outlaw, ren"),
        ({"players": 5, "characters": ["none"] * 4}, "one entry for each of the"),
        ({"characters": ["el_gringo", "El Gringo", "none", "none"]}, "'el_gringo' is at the table twice"),
        ({"characters": ["suzy_lafayete", "none", "none", "none"]}, "Did you mean 'suzy_lafayette'"),
        ({"max_turns": 0}, "max_turns must be"),
        ({"bounty": -1}, "bounty must be"),
        ({"encoder": "histroy"}, "Did you mean 'history'"),
        ({"encoder": len}, "a pair"),
    ],
)
@pytest.mark.parametrize("make", [bang_env.env, bang_env.new_game, lambda **options: bang_env.batch(2, **options)])
def test_a_bad_option_is_named(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


@pytest.mark.parametrize("seed", [-1, 2**63, 1.5, "1"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(ValueError, match="seed must be"):
        bang_env.new_game(seed=seed)


def test_a_misspelt_reward_or_render_mode_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'survival'"):
        bang_env.env(reward="survive")
    with pytest.raises(ValueError, match="Did you mean 'ansi'"):
        bang_env.env(render_mode="ascii")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (-1, "out of range"),
        (10**30, "out of range"),
        (np.int64(131), "out of range"),
        (1, r"Action 1 \(pass\) is illegal"),
        ("ned", "Did you mean 'end'"),
        (0.0, "an integer or a move's text"),
        (None, "an integer or a move's text"),
        (False, "an integer or a move's text"),
    ],
)
def test_bad_actions_list_the_legal_moves_and_change_nothing(action, message):
    env = bang_env.env(characters=["none"] * 5)
    env.reset(seed=0)
    state_before = env.game.states.tobytes()
    mover_before = env.agent_selection
    with pytest.raises(ValueError, match=f"{message}.*Legal moves: end"):
        env.step(action)
    assert env.game.states.tobytes() == state_before
    assert env.agent_selection == mover_before


@pytest.mark.parametrize(
    "use",
    [
        lambda env: env.step(0),
        lambda env: env.last(),
        lambda env: env.observe("player_0"),
        lambda env: env.state(),
        lambda env: next(iter(env.agent_iter())),
    ],
)
def test_an_env_needs_reset(use):
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        use(bang_env.env())


def test_single_seat_envs_need_reset():
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        agents.single_seat_env("bang").step(0)
    with pytest.raises(ValueError, match=r"call reset\(\) first"):
        agents.vec_env("bang", 2).step(np.zeros(2, int))


@pytest.mark.parametrize("seat", [-1, 5, "0", None])
def test_a_bad_seat_is_refused(seat):
    game = bang_env.new_game(seed=0)
    for read in (game.view, game.observe, game.resample, game.tallies, game.action_mask):
        with pytest.raises(ValueError, match="seat must be a whole number from 0 to 4"):
            read(seat)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda actions: actions[:3], r"shape \(4,\), but got shape \(3,\)"),
        (lambda actions: actions[:, None], r"got shape \(4, 1\)"),
        (lambda actions: actions.astype(float), "must be integers"),
        (lambda actions: np.append(actions[:3], 999), "Game 3: Action 999 is out of range"),
        (lambda actions: np.append(actions[:3], 1), r"Game 3: Action 1 \(pass\) is illegal"),
    ],
)
def test_a_bad_batch_of_actions_changes_no_game(spoil, message):
    batch = bang_env.batch(4, seed=0, characters=["none"] * 5)
    before = batch.states.tobytes()
    with pytest.raises(ValueError, match=message):
        batch.step(spoil(batch.sample()))
    assert batch.states.tobytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": "heurstic"}, "Unknown agent 'heurstic'. Did you mean 'heuristic'"),
        ({"table": "lurker"}, "Did you mean 'heuristic:lurker'"),
        ({"table": "heuristic:lurkr"}, "Did you mean 'heuristic:lurker'"),
        ({"table": "missing.py:Bot"}, "no bot file missing.py"),
        ({"table": "missing.py"}, "Name the bot's class"),
        ({"table": "runs/missing"}, "no policy at runs/missing"),
        ({"table": object()}, r"act\(turn\)"),
        ({"table": agents.heuristic(gred=1)}, "Did you mean 'greed'"),
        ({"seats": {"renegad": "random"}}, "Did you mean 'renegade'"),
        ({"seats": {5: "random"}}, "A seat must be a whole number from 0 to 4"),
        ({"seats": {"deputy": "random"}, "players": 4}, "4 players has no deputy"),
        ({"seats": {"outlaw": "random", "Outlaw": "random"}}, "twice"),
        ({"games": 0}, "games must be"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_a_bad_argument_of_a_match_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        experiments.match("bang", **arguments)


def test_a_misspelt_game_gets_a_suggestion():
    with pytest.raises(ValueError, match=r"Unknown game 'bnag'\. Did you mean 'bang'"):
        experiments.match("bnag")
