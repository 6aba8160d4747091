"""What the first release wrote still opens, replays, merges and resumes.

Version 0.1.0 wrote the files in `samples/release_1`. Never write them again with later code. `digests.json` has
digests of the rows that it gave when it was not stopped.
"""

import hashlib
import json
import shutil
import tomllib
import warnings
from pathlib import Path

import polars as pl
import pytest
import safetensors

import experiments

SAMPLES = Path(__file__).parent / "samples" / "release_1"
DIGESTS = json.loads((SAMPLES / "digests.json").read_text())
MATCHES = sorted(file.stem for file in SAMPLES.glob("*.jsonl"))
MATCHES_WITH_A_BOT = [name for name in MATCHES if name.endswith("bot")]
MATCHES_OF_BUILT_IN_AGENTS = [name for name in MATCHES if name not in MATCHES_WITH_A_BOT]
DICE = "bot.py:Dice"

pytestmark = [pytest.mark.released, pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture
def new_games():
    """New games under bang_v0 warn of its leak. In the other tests, which use only stored work, that is an error."""
    warnings.filterwarnings("ignore", "bang_v0 leaks")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test works in its own copy of the samples."""
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def digest(rows):
    return hashlib.sha256(json.dumps(rows.rows()).encode()).hexdigest()[:16]


def merge_with_a_new_first_shard(game):
    """Play games 0 to 9 of the sharded match now, and merge them with the stored games 10 to 19 into `all.parquet`."""
    seats = {"renegade": "pretrained", "sheriff": "heuristic:naive", 1: DICE}
    experiments.summarise_match(game, seats=seats, games=20, seed=12, players=4, shard="0/2", out="new.parquet")
    experiments.merge_results(["new.parquet", "shard_1.parquet"], "all.parquet")


def resume_the_stopped_match(game):
    seats = {"renegade": "pretrained", "sheriff": DICE}
    return experiments.match(game, seats=seats, games=300, seed=13, players=4, out="stopped.parquet")


@pytest.mark.parametrize("name", MATCHES)
def test_results_and_records_open_and_replay(name):
    header = experiments.read_header(f"{name}.parquet")
    rows = experiments.read_results(f"{name}.parquet")
    records = list(experiments.read_records(f"{name}.jsonl"))
    # A results file never makes code run, so a bot has to be named again.
    seats = header["seats"] if name in MATCHES_WITH_A_BOT else None

    assert len(records) == rows["game"].n_unique()
    for record in records:
        assert record.rules.env_id == header["env_id"]
        assert record.winners == rows.filter(game=record.number, won=True)["seat"].to_list()
        again = experiments.play_again(f"{name}.parquet", record.number, seats=seats)
        assert again.moves == record.moves


@pytest.mark.parametrize("name", MATCHES_OF_BUILT_IN_AGENTS)
@pytest.mark.usefixtures("new_games")
def test_built_in_agents_play_the_same_match(name):
    header = experiments.read_header(f"{name}.parquet")
    rows = experiments.match(
        header["env_id"],
        table=header["table"],
        seats=header["seats"],
        games=header["games"],
        seed=header["seed"],
        **header["options"],
    )
    assert rows.equals(pl.read_parquet(f"{name}.parquet"))


def test_shards_merge():
    experiments.merge_results(["shard_1.parquet", "shard_0.parquet"], "all.parquet")
    assert digest(experiments.read_results("all.parquet")) == DIGESTS["shards"]


@pytest.mark.usefixtures("new_games")
def test_an_old_shard_merges_with_a_new_one_of_the_same_match():
    merge_with_a_new_first_shard("bang_v0")
    # The two releases give a bot different random streams, and each game must replay with the one that it had.
    for game in (9, 10):
        assert experiments.play_again("all.parquet", game, seats={1: DICE}).number == game


def test_an_old_shard_does_not_merge_with_one_of_a_later_env_id():
    with pytest.raises(ValueError, match="differ in env_id"):
        merge_with_a_new_first_shard("bang")


@pytest.mark.usefixtures("new_games")
def test_an_old_shard_does_not_merge_with_one_of_an_edited_bot():
    bot = Path("bot.py")
    bot.write_text(bot.read_text() + "# edited\n")
    with pytest.raises(ValueError, match="differ in agents_hash"):
        merge_with_a_new_first_shard("bang_v0")


@pytest.mark.parametrize("game", ["bang", "bang_v0"])
def test_a_stopped_match_resumes_under_its_own_id(game, capsys):
    with pytest.raises(ValueError, match="differs from this one in env_id"):
        resume_the_stopped_match("bang_v1")

    rows = resume_the_stopped_match(game)
    assert digest(rows) == DIGESTS["stopped"]
    notices = capsys.readouterr().err
    assert "Resuming from 1 of 2" in notices
    if game == "bang":
        assert "Resuming under bang_v0" in notices
    else:
        assert "under bang_v0" not in notices

    last_game = experiments.play_again("stopped.parquet", 299, seats={"sheriff": DICE})
    assert last_game.rules.env_id == "bang_v0"


@pytest.mark.usefixtures("new_games")
def test_an_sb3_policy_plays_both_versions():
    match = {"seats": {"renegade": "sb3.safetensors"}, "games": 50, "seed": 14}
    assert digest(experiments.match("bang_v0", **match)) == DIGESTS["sb3"]
    assert digest(experiments.match("bang", **match)) != DIGESTS["sb3"]


@pytest.mark.slow
def test_a_stopped_run_resumes_under_its_own_id(renegade):
    pytest.importorskip("torch")
    code, _, errors = renegade("train bang_v1 --resume stopped_run")
    assert code == 2
    assert "game = 'bang_v0'" in errors

    code, _, errors = renegade("train bang --resume stopped_run")
    assert code == 0, errors

    with safetensors.safe_open("stopped_run/policy.safetensors", "numpy") as policy:
        metadata = policy.metadata()
    assert metadata["env_id"] == "bang_v0"
    progress = json.loads(metadata["progress"])
    assert progress["kept"][:2] == [1436, 2119]  # These are the snapshots from before the stop.
    assert progress["steps"] >= 3000
    settings = tomllib.loads(Path("stopped_run/settings.toml").read_text(encoding="utf-8"))
    assert settings["game"] == "bang_v0"


@pytest.mark.slow
def test_a_study_opens_and_is_drawn_again():
    assert experiments.read_study("study").keys() == {"rows", "beliefs"}
    report = experiments.redraw_study("study")
    assert "bang_v0" in report.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("new_games")
def test_a_finished_study_gives_the_same_rows_again():
    before = experiments.read_study("study")["rows"]
    experiments.run_study("deduction", "study", "study/settings.toml")
    assert experiments.read_study("study")["rows"].equals(before)


@pytest.mark.slow
def test_a_stopped_study_resumes(capsys):
    experiments.run_study("ladder", "stopped_study", agents=["heuristic", DICE], players=4, games=20, resamples=20)
    assert "Resuming from 3 of" in capsys.readouterr().err
    assert digest(experiments.read_study("stopped_study")["rows"]) == DIGESTS["stopped_study"]
