"""Rules and agents are known by their behaviour, and a policy's inputs and actions by their names.

Running this file writes the pinned fingerprints again.
"""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import agents
from agents.fingerprints import fingerprint
from agents.games import rules_of
from agents.names import make_agent
from agents.network.files import load_policy, read_policy, save_policy
from agents.network.naming import Names, Size
from agents.tuning import built_in
from tabletop.sim.game import Game
from tests import ROOT

PACKAGES = ("tabletop", "bang_env", "million_env", "agents", "experiments")
SAMPLES = ROOT / "tests/samples"
PINNED = json.loads((SAMPLES / "fingerprints.json").read_text())


def fingerprints():
    found = {}
    for env_id in ("bang_v0", "bang_v1", "million_v0"):
        rules = rules_of(env_id)
        found[env_id] = {"rules": rules.rules_hash, "flat": rules.encoding_hash("flat")}
        for name in ("random", "search", *built_in(rules)):
            found[env_id][name] = fingerprint(make_agent(name, rules), rules)
    return found


def test_fingerprints_never_change():
    assert fingerprints() == PINNED, "Stored files carry these. After a change of rule: make docs"


def test_no_two_fingerprints_of_a_game_are_alike():
    for by_name in PINNED.values():
        assert len(set(by_name.values())) == len(by_name)


def test_an_option_changes_the_rules_hash():
    options = [{}, {"bounty": 2}, {"official": True}, {"without": ["saloon"]}, {"sheriff_bonus": 0}]
    assert len({rules_of("bang", **each).rules_hash for each in options}) == len(options)


def test_the_least_change_of_a_weight_changes_a_heuristics_fingerprint():
    rules = rules_of("bang")
    tuned = [agents.heuristic(greed=greed) for greed in (0.5, 0.5 + 1e-9)]
    assert len({fingerprint(make_agent(each, rules), rules) for each in tuned}) == 2


@pytest.fixture
def project_copy(tmp_path):
    """A copy of the project to edit, and a way to run Python in it."""
    for name in (*PACKAGES, "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_OPT": "1"}  # it compiles sooner
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
        return done.stdout.decode()

    return tmp_path, run


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1
    file.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.slow
def test_a_comment_in_every_file_changes_nothing(project_copy):
    root, run = project_copy
    for file in [file for name in PACKAGES for file in (root / name).rglob("*.py")]:
        file.write_text(file.read_text(encoding="utf-8") + "\n# a comment\n", encoding="utf-8")
    selected = "never_change or stopped_match or shard or (replay and pretrained)"
    printed = run("-m", "pytest", "tests/test_release_1.py", "tests/agents/test_fingerprints.py", "-k", selected)
    assert " passed" in printed


WITH_WHISKY = """
import json, warnings, experiments
from agents.games import rules_of
with warnings.catch_warnings(record=True) as notices:
    warnings.simplefilter("always")
    rows = experiments.compare("bang", "pretrained", "heuristic", games=1500, average=True)
    experiments.read_results("tests/samples/release_1/bang_search.parquet")
print(json.dumps([rules_of("bang").rules_hash, rows["low"][-1], [str(each.message) for each in notices]]))
"""


@pytest.mark.slow
def test_after_a_new_card_the_shipped_policy_plays_on_with_one_notice(project_copy):
    root, run = project_copy
    edit(
        root / "bang_env/cards.py",
        "    BEER = auto()\n    SALOON",
        "    BEER = auto()\n    WHISKY = auto()\n    SALOON",
    )
    edit(root / "bang_env/cards.py", "_ROWS = {", "_ROWS = {\n    Kind.WHISKY: _row(BROWN, Effect.HEAL, amount=2),")
    edit(root / "bang_env/deck.csv", "base,saloon", "base,whisky,qh\nbase,saloon")
    rules_hash, gain, (notice, warning) = json.loads(run("-c", WITH_WHISKY))
    assert rules_hash != PINNED["bang_v1"]["rules"]
    assert gain > 0.05  # so its weights are still on the right cards
    assert "never saw whisky in training" in notice
    assert "different version of the rules" in notice
    assert "different version of the rules of bang_v0" in warning


@pytest.fixture
def mlp_file(tmp_path):
    """A policy for BANG! with random weights."""
    rules = rules_of("bang")
    rng = np.random.default_rng(0)
    shapes = [(8, rules.layout().size), (len(rules.actions), 8)]
    layers = [(rng.normal(size=shape), rng.normal(size=shape[0])) for shape in shapes]
    return save_policy(tmp_path / "mlp.safetensors", layers, "relu", rules, "flat", greedy=False)


def change_metadata(file, **changes):
    tensors, metadata = read_policy(file, rules_of("bang"))
    safetensors.numpy.save_file(tensors, file, metadata | changes)


def test_an_mlp_is_mapped_by_name(mlp_file, tmp_path):
    rules = rules_of("bang")
    tensors, metadata = read_policy(mlp_file, rules)

    # The same policy, from a game that listed its kinds and its actions backwards.
    names = Names.of(rules)
    backwards = names._replace(axes=names.axes | {"kinds": names.axes["kinds"][::-1]}, actions=names.actions[::-1])
    order = [names.inputs("flat").index(label) for label in backwards.inputs("flat")]
    tensors["layers.0.weight"] = tensors["layers.0.weight"][:, order].copy()
    tensors["layers.1.weight"] = tensors["layers.1.weight"][::-1].copy()
    tensors["layers.1.bias"] = tensors["layers.1.bias"][::-1].copy()
    backwards_file = tmp_path / "backwards.safetensors"
    safetensors.numpy.save_file(tensors, backwards_file, metadata | {"names": backwards.to_json()})

    observation = Game.deal(rules, 0).observe(0)[None]
    expected = make_agent(mlp_file, rules).decide.logits(observation)
    assert np.array_equal(make_agent(backwards_file, rules).decide.logits(observation), expected)


def test_a_policy_with_damaged_names_is_refused(mlp_file):
    change_metadata(mlp_file, names="[1]")
    with pytest.raises(ValueError, match="does not name its inputs"):
        make_agent(mlp_file, rules_of("bang"))


def test_a_policy_warns_if_its_encoder_has_changed(mlp_file):
    change_metadata(mlp_file, encoding_hash="0")
    with pytest.warns(UserWarning, match="gave different observations"):
        make_agent(mlp_file, rules_of("bang"))


@pytest.mark.released
@pytest.mark.parametrize(
    ("sample", "architecture"),
    [
        ("policy_v1.safetensors", "mlp"),
        ("release_1/sb3.safetensors", "mlp"),
        ("release_1/stopped_run/policy.safetensors", "seats"),
    ],
)
def test_a_policy_of_the_first_release_is_upgraded_on_reading(sample, architecture):
    rules = rules_of("bang_v0")
    metadata = read_policy(SAMPLES / sample, rules).metadata
    assert metadata["architecture"] == architecture
    assert Size.stated_in(metadata) == Size(inputs=841, actions=131)
    assert Names(**json.loads(metadata["names"])).inputs("flat") == Names.of(rules).inputs("flat")


@pytest.mark.released
def test_a_policy_of_the_first_release_warns_if_its_encoder_has_changed(monkeypatch):
    rules = rules_of("bang_v0")
    monkeypatch.setattr(type(rules), "encoding_hash", lambda self, encoder: "changed")
    with pytest.warns(UserWarning, match="gave different observations"):
        load_policy(SAMPLES / "release_1/sb3.safetensors", "old", rules)


if __name__ == "__main__":
    (SAMPLES / "fingerprints.json").write_text(json.dumps(fingerprints(), indent=2) + "\n")
