"""The same rows by every route: workers, shards, a resumed run, a cluster, and child processes."""

import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from safetensors.numpy import load_file

import experiments
from experiments.evaluation import driver
from tests.processes import run_python

pytestmark = pytest.mark.slow

BOT = """
import os, pathlib, signal

class Bot:
    games = 0

    def __init__(self):
        Bot.games += 1
        trap = pathlib.Path(__file__).with_name("trap")
        if Bot.games == 300 and trap.exists():
            trap.rename(trap.with_name("sprung"))
            os.kill(os.getpid(), signal.SIGKILL)

    def act(self, turn):
        return turn.rng.choice(turn.legal_actions)
"""


@pytest.fixture
def settings(tmp_path):
    """A match whose Sheriff kills its own process in its 300th game, once, if the file `trap` exists."""
    (tmp_path / "bot.py").write_text(BOT)
    return {"seats": {"sheriff": f"{tmp_path / 'bot.py'}:Bot", 1: "random"}, "games": 1000, "seed": 3, "max_turns": 8}


def test_workers_give_the_same_rows(settings):
    class Local:
        def act(self, turn):
            return turn.legal_actions[-1]

    settings["seats"]["renegade"] = Local
    assert_frame_equal(experiments.match("bang", workers=2, **settings), experiments.match("bang", **settings))


@pytest.mark.parametrize("numbers", [(0, 1, 2), (1, 2, 3)])
def test_merged_shards_are_the_whole_match(tmp_path, numbers):
    files = [tmp_path / f"{number}.parquet" for number in numbers]
    merged = tmp_path / "merged.parquet"
    whole = tmp_path / "whole.parquet"
    for number, file in zip(numbers, files, strict=True):
        experiments.summarise_match("million", games=1001, shard=f"{number}/3", out=file)
    experiments.merge_results(files[::-1], merged)
    assert_frame_equal(experiments.read_results(merged), experiments.match("million", games=1001, out=whole))
    assert experiments.read_header(merged) == experiments.read_header(whole)

    of_another_seed = tmp_path / "other.parquet"
    experiments.summarise_match("million", games=1001, seed=1, shard="1/3", out=of_another_seed)
    for shards, message in (
        (files[1:], "shard is missing"),
        (files + files[:1], "both hold"),
        ([*files, of_another_seed], "differ in seed"),
    ):
        with pytest.raises(ValueError, match=message):
            experiments.merge_results(shards, tmp_path / "bad.parquet")


def test_a_killed_match_resumes_from_its_finished_parts(tmp_path, settings, monkeypatch):
    out = tmp_path / "rows.parquet"
    expected = experiments.match("bang", **settings)
    (tmp_path / "trap").touch()
    code = f"import experiments; experiments.match('bang', out={str(out)!r}, **{settings})"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert not out.exists()

    with pytest.raises(ValueError, match="differs from this one in seed"):
        experiments.match("bang", out=out, **settings | {"seed": 4})
    (tmp_path / "bot.py").write_text(BOT + "# edited")
    with pytest.raises(ValueError, match="differs from this one in agents_hash"):
        experiments.match("bang", out=out, **settings)
    (tmp_path / "bot.py").write_text(BOT)

    played = []
    play_rows = driver.play_rows

    def noting_the_games(plan, games, context):
        played.append(games)
        return play_rows(plan, games, context)

    monkeypatch.setattr(driver, "play_rows", noting_the_games)
    assert_frame_equal(experiments.match("bang", out=out, **settings), expected)
    rechecked = played[:-3]  # to show that the bot is the same
    assert sum(map(len, rechecked)) <= 20
    assert [games.start for games in played[-3:]] == [250, 500, 750]
    assert_frame_equal(experiments.read_results(out), expected)


@pytest.fixture
def cluster(local_ray):
    """The address of a Ray cluster on this machine."""
    program = """
import ray
context = ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=100_000_000)
print(context.address_info["gcs_address"], flush=True)
input()
"""
    head = subprocess.Popen(
        [sys.executable, "-c", program],
        env=os.environ | local_ray,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address
    finally:
        head.communicate("\n", timeout=60)


def test_a_ray_cluster_gives_the_same_rows_even_if_a_worker_is_killed(tmp_path, settings, local_ray, cluster):
    expected = experiments.match("bang", **settings)
    for name in ("calm", "killed"):
        out = tmp_path / f"{name}.parquet"
        run_python(
            f"import experiments; experiments.match('bang', ray={cluster!r}, out={str(out)!r}, **{settings})",
            **local_ray,
        )
        assert_frame_equal(experiments.read_results(out), expected)
        assert (tmp_path / "sprung").exists() == (name == "killed")
        (tmp_path / "trap").touch()


EVERYTHING = """
import pathlib, experiments
from experiments.selfplay.settings import Settings
from experiments.selfplay.trainer import train
from experiments.studies import run_study

out = pathlib.Path(out)
experiments.match("bang", seats={0: "pretrained"}, games=300, max_turns=10, record=out / "games.jsonl", ray=ray)
experiments.collect("million", games=20, ray=ray).save(out / "episodes.npz")
run_study("ladder", out / "ladder", ray=ray, game="million", agents=["random", "heuristic"], games=20, resamples=20)
run_study("deduction", out / "deduction", ray=ray, agents=["pretrained"], tables=["heuristic"], players=[5], games=40)
small = {"steps": 8000, "games_at_once": 33, "width": 16, "checkpoints": 2, "evaluation_games": 0, "workers": 2}
train(Settings("bang", table_sizes=[4, 5], opponents={"heuristic": 1, "past": 1}, ray=ray, **small), out / "run")
"""


def test_records_datasets_studies_and_self_play_are_the_same_on_a_ray_cluster(tmp_path, local_ray, cluster):
    here = tmp_path / "here"
    there = tmp_path / "there"
    for out, ray in ((here, None), (there, cluster)):
        run_python(f"out, ray = {str(out)!r}, {ray!r}{EVERYTHING}", **local_ray)
    assert (here / "games.jsonl").read_bytes() == (there / "games.jsonl").read_bytes()
    np.testing.assert_equal(dict(np.load(here / "episodes.npz")), dict(np.load(there / "episodes.npz")))
    np.testing.assert_equal(load_file(here / "run/policy.safetensors"), load_file(there / "run/policy.safetensors"))
    frames = [path.relative_to(here) for path in here.glob("*/**/*.parquet")]
    assert {path.parts[0] for path in frames} == {"ladder", "deduction"}
    for path in frames:
        assert_frame_equal(pl.read_parquet(here / path), pl.read_parquet(there / path))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_envs_work_in_children_beside_torch(tmp_path, method):
    script = tmp_path / "children.py"
    script.write_text(f"""
import multiprocessing, torch, bang_env, million_env

def play(_):
    results = []
    for package in (bang_env, million_env):
        batch = package.batch(32, seed=0, threads=2)
        env = package.env()
        env.reset(seed=0)
        while not env.game.is_over:
            batch.step(batch.sample())
            env.step(env.game.legal_actions()[-1])
        results.append((torch.from_numpy(batch.masks[:2]).sum().item(), batch.observations.tobytes(), env.game.returns))
    return results

if __name__ == "__main__":
    threads = torch.get_num_threads()
    expected = play(0)
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        assert pool.map_async(play, range(2)).get(200) == [expected] * 2
        assert torch.get_num_threads() == threads
        print("checked")
""")
    done = subprocess.run([sys.executable, script], env=os.environ | {"OMP_NUM_THREADS": "2"}, stdout=subprocess.PIPE)
    assert done.stdout == b"checked\n"


def test_parts_that_an_object_played_are_not_trusted(tmp_path):
    class Bot:
        def __init__(self, index, patience=10**9):
            self.index = index
            self.patience = patience

        def act(self, turn):
            self.patience -= 1
            if self.patience == 0:
                raise KeyboardInterrupt
            return turn.legal_actions[self.index]

    settings = {"games": 750, "max_turns": 1, "characters": "none"}
    out = tmp_path / "rows.parquet"
    with pytest.raises(KeyboardInterrupt):
        experiments.match("bang", seats={"sheriff": Bot(0, patience=1000)}, out=out, **settings)
    assert list(tmp_path.glob("*.parts/*.parquet"))
    rows = experiments.match("bang", seats={"sheriff": Bot(-1)}, out=out, **settings)
    assert_frame_equal(rows, experiments.match("bang", seats={"sheriff": Bot(-1)}, **settings))
