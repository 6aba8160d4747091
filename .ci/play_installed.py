"""For `check-wheel`: without torch, the installed package draws a game, plays its policies and scores one."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

import safetensors

import experiments
from agents import expert, pretrained
from agents.games import rules_of
from agents.names import agent_spec
from experiments.benchmark.suites import SUITES
from tabletop.registry import game_spec


def check_the_install():
    assert find_spec("torch") is None, "the plain install brought in torch"
    assert find_spec("tools") is None, "the wheel holds the repository's tools"
    assert pretrained.FOLDER.is_relative_to(Path(sys.prefix)), f"agents was imported from {pretrained.FOLDER}"


def check_rendering(game):
    env = game_spec(game).env(render_mode="rgb_array")
    env.reset(seed=0)
    assert env.render().ndim == 3


def shipped_policies(game):
    """Each policy file of the game, with the name of the agent that should pick it."""
    for file in sorted(pretrained.FOLDER.glob(f"{game}*.safetensors")):
        yield "pretrained", file
    for agent, run in expert.RUNS.items():
        for file in sorted(expert.FOLDER.glob(f"{game}*-run{run}.safetensors")):
            yield agent, file


def check_policies(game):
    policies = list(shipped_policies(game))
    assert policies, "the wheel holds no policy"
    for agent, file in policies:
        with safetensors.safe_open(file, "numpy") as opened:
            options = json.loads(opened.metadata()["settings"])["options"]
        assert agent_spec(agent, rules_of(game, **options)).files == (file,), f"`{agent}` never picks {file.name}"
        rows = experiments.match(game, table=agent, games=20, **options)
        assert rows["game"].n_unique() == 20
        print(f"played {file.name}")


def check_suites(game):
    for suite in SUITES.values():
        if suite.rules().name == game:
            score = experiments.score(suite.name, "pretrained", deals=2)
            assert not score.is_modified, f"the wheel lacks a part of {suite.name}"
            print(score)


if __name__ == "__main__":
    game = sys.argv[1]
    check_the_install()
    check_rendering(game)
    check_policies(game)
    check_suites(game)
