"""For `check-wheel`: without torch, the installed package draws a game, plays its policies and scores one."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

import safetensors

import experiments
from agents import expert, pretrained
from agents.games import rules_of
from agents.names import files_of
from experiments.benchmark.suites import SUITES
from tabletop.registry import game_spec

assert find_spec("torch") is None, "the plain install brought in torch"
assert pretrained.FOLDER.is_relative_to(Path(sys.prefix)), f"agents was imported from {pretrained.FOLDER}"

game, played = sys.argv[1], []
env = game_spec(game).env(render_mode="rgb_array")
env.reset(seed=0)
assert env.render().ndim == 3
files = {"pretrained": pretrained.FOLDER.glob(f"{game}*.safetensors")}
files |= {name: expert.FOLDER.glob(f"{game}*-run{run}.safetensors") for name, run in expert.RUNS.items()}
for agent, own in files.items():
    for file in sorted(own):
        with safetensors.safe_open(file, "numpy") as opened:
            options = json.loads(opened.metadata()["settings"])["options"]
        assert files_of(agent, rules_of(game, **options)) == [file], f"`{agent}` never picks {file.name}"
        rows = experiments.match(game, table=agent, games=20, **options)
        assert rows["game"].n_unique() == 20
        played.append(file.name)
assert played, "the wheel holds no policy"
print(f"played: {', '.join(played)}")
for suite in SUITES.values():
    if suite.rules().name == game:
        found = experiments.score(suite.name, "pretrained", deals=2)
        assert not found.is_modified, f"the wheel lacks a part of {suite.name}"
        print(found)
