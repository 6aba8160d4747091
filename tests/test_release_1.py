"""What the first release wrote still opens, replays, merges and resumes. It wrote every file of `release_1`."""

import hashlib
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import experiments
from agents.games import rules_of
from agents.network.files import read_policy
from experiments.selfplay.settings import Settings
from experiments.settings_files import read_settings

SAMPLES = Path(__file__).parent / "samples" / "release_1"
DIGESTS = json.loads((SAMPLES / "digests.json").read_text())  # of the rows that it gave when it was not stopped
MATCHES = sorted(file.stem for file in SAMPLES.glob("*.jsonl"))
DICE = "bot.py:Dice"

pytestmark = [pytest.mark.released, pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def digest(rows):
    return hashlib.sha256(json.dumps(rows.rows()).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", MATCHES)
def test_results_and_records_open_and_replay(name):
    head, rows = experiments.read_header(f"{name}.parquet"), experiments.read_results(f"{name}.parquet")
    seats = head["seats"] if name.endswith("bot") else None
    records = list(experiments.read_records(f"{name}.jsonl"))
    assert len(records) == rows["game"].n_unique()
    for record in records:
        assert record.rules.env_id == head["env_id"]
        assert record.winners == rows.filter(game=record.number, won=True)["seat"].to_list()
        assert experiments.play_again(f"{name}.parquet", record.number, seats=seats).moves == record.moves


@pytest.mark.parametrize("name", [name for name in MATCHES if not name.endswith("bot")])
def test_built_in_agents_play_the_same_match(name):
    head = experiments.read_header(f"{name}.parquet")
    given = {key: head[key] for key in ("table", "seats", "games", "seed")}
    assert experiments.match(head["env_id"], **given, **head["options"]).equals(pl.read_parquet(f"{name}.parquet"))


def test_shards_merge():
    experiments.merge_results(["shard_1.parquet", "shard_0.parquet"], "all.parquet")
    assert digest(experiments.read_results("all.parquet")) == DIGESTS["shards"]


def test_an_old_shard_merges_with_a_new_one_of_the_same_match():
    seats = {"renegade": "pretrained", "sheriff": "heuristic:naive", 1: DICE}
    match = {"seats": seats, "games": 20, "seed": 12, "players": 4, "shard": "0/2", "out": "new.parquet"}
    experiments.summarise_match("bang_v0", **match)
    experiments.merge_results(["new.parquet", "shard_1.parquet"], "all.parquet")
    for game in (9, 10):  # each with the stream that its bot had
        assert experiments.play_again("all.parquet", game, seats={1: DICE}).number == game

    experiments.summarise_match("bang", **match)
    with pytest.raises(ValueError, match="differ in env_id"):
        experiments.merge_results(["new.parquet", "shard_1.parquet"], "all.parquet")
    Path("bot.py").write_text(Path("bot.py").read_text() + "# edited\n")
    experiments.summarise_match("bang_v0", **match)
    with pytest.raises(ValueError, match="differ in agents_hash"):
        experiments.merge_results(["new.parquet", "shard_1.parquet"], "all.parquet")


@pytest.mark.parametrize("game", ["bang", "bang_v0"])
def test_a_stopped_match_goes_on(game, capsys):
    match = {"seats": {"renegade": "pretrained", "sheriff": DICE}, "games": 300, "seed": 13, "players": 4}
    with pytest.raises(ValueError, match="differs from this one in env_id"):
        experiments.match("bang_v1", out="stopped.parquet", **match)
    assert digest(experiments.match(game, out="stopped.parquet", **match)) == DIGESTS["stopped"]
    said = capsys.readouterr().err
    assert "Resuming from 1 of 2" in said
    assert ("Resuming under bang_v0" in said) == (game == "bang")
    assert experiments.play_again("stopped.parquet", 299, seats={"sheriff": DICE}).rules.env_id == "bang_v0"


def test_an_sb3_policy_plays_both_versions():
    match = {"seats": {"renegade": "sb3.safetensors"}, "games": 50, "seed": 14}
    assert digest(experiments.match("bang_v0", **match)) == DIGESTS["sb3"]
    assert digest(experiments.match("bang", **match)) != DIGESTS["sb3"]


@pytest.mark.slow
def test_a_stopped_run_goes_on_under_its_own_id(renegade):
    pytest.importorskip("torch")
    code, _, errors = renegade("train bang_v1 --resume stopped_run")
    assert (code, "game = 'bang_v0'" in errors) == (2, True)
    assert renegade("train bang --resume stopped_run")[0] == 0
    _, metadata = read_policy(Path("stopped_run/policy.safetensors"), rules_of("bang"))
    progress = json.loads(metadata["progress"])
    assert (metadata["env_id"], progress["kept"][:2]) == ("bang_v0", [1436, 2119])
    assert progress["steps"] >= 3000
    assert Settings.read(read_settings("stopped_run/settings.toml")).rules().env_id == "bang_v0"


@pytest.mark.slow
def test_a_study_opens_and_is_drawn_again():
    assert experiments.read_study("study").keys() == {"rows", "beliefs"}
    assert "bang_v0" in experiments.redraw_study("study").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_finished_study_gives_the_same_rows_again():
    before = experiments.read_study("study")["rows"]
    experiments.run_study("deduction", "study", "study/settings.toml")
    assert experiments.read_study("study")["rows"].equals(before)


@pytest.mark.slow
def test_a_stopped_study_goes_on(capsys):
    experiments.run_study("ladder", "stopped_study", agents=["heuristic", DICE], players=4, games=20, resamples=20)
    assert "Resuming from 3 of" in capsys.readouterr().err
    assert digest(experiments.read_study("stopped_study")["rows"]) == DIGESTS["stopped_study"]
