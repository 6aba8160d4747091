"""What the second release wrote still opens, replays and resumes.

`samples/release_2/README.md` says how its files were made, and what `digests.json` holds.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors
import safetensors.numpy
from polars.testing import assert_frame_equal

import experiments

SAMPLES = Path(__file__).parent / "samples" / "release_2"
EXPECTED = json.loads((SAMPLES / "digests.json").read_text())
INTERVALS = pl.selectors.ends_with("low", "high")  # a comparison's are computed by another method than that release's
DICE = "bots.py:Dice"
TALKER = "bots.py:talker"

# Each finished match, with the agents that it cannot find again by their names.
MATCHES = {
    "house_rules": None,
    "bang_positions": None,
    "million_positions": None,
    "constraint": {"sheriff": "bots.py:constrained"},
    "talk": {"sheriff": TALKER},
}
STUDIES = ["balance", "roles", "survival", "negotiation"]
EXPLOIT = "exploit bang target.safetensors --role sheriff --players 4 --games 20 --out stopped_exploit"
RESUMING_COMMANDS = {
    "stopped_league": "train bang --resume stopped_league",
    "stopped_sb3": "train bang --resume stopped_sb3",
    "stopped_own_network": "train bang --resume stopped_own_network",
    "stopped_exploit": EXPLOIT,
}
# The last digits of trained weights depend on the CPU. Resuming moves them far more than this.
WEIGHT_TOLERANCE = 1e-4

pytestmark = [pytest.mark.released, pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test works in its own copy of the samples."""
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def digest(data):
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]


def frame_digest(frame):
    """Floats are rounded, because their last digits may depend on the CPU."""
    rounded = frame.with_columns(pl.selectors.float().cast(pl.Float64).round(6))
    return digest(rounded.rows())


def records_digest(path):
    return digest([[record.moves, record.talk, record.replies] for record in experiments.read_records(path)])


def read_transcript(path):
    """Each call of a model, without the time that it took and the keys that the release did not write."""
    calls = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
    for call in calls:
        for key in ("seconds", "reasoning", "refusal"):
            call.pop(key, None)
    return calls


def assert_trace_is(trace, expected):
    assert frame_digest(trace.rows) == expected["rows"]
    assert frame_digest(trace.decisions) == expected["decisions"]
    assert frame_digest(trace.events) == expected["events"]
    # Among so many probabilities, one would round differently on another CPU.
    assert frame_digest(trace.beliefs.drop(pl.selectors.float())) == expected["beliefs"]


def assert_resumed(name, capsys, most_rechecked=0.1):
    """The job said that it resumed, asked its bot about few saved games, and left no part behind."""
    assert "Resuming from" in capsys.readouterr().err
    calls = Path("calls.log").stat().st_size
    calls_saved = EXPECTED[name]["calls"] - EXPECTED[name]["calls_left"]
    calls_to_recheck = calls - EXPECTED[name]["calls_left"]
    assert 0 <= calls_to_recheck <= most_rechecked * calls_saved
    assert not list(Path().glob(f"{name}*.parts"))
    assert not list(Path().glob(f"{name}/*.parts"))


def assert_same_tensors(path, expected_path, tolerance):
    tensors = safetensors.numpy.load(Path(path).read_bytes())
    expected = safetensors.numpy.load(Path(expected_path).read_bytes())
    assert tensors.keys() == expected.keys()
    for name, tensor in tensors.items():
        np.testing.assert_allclose(tensor, expected[name], rtol=0, atol=tolerance, err_msg=name)


def read_progress(run):
    with safetensors.safe_open(Path(run, "checkpoint.safetensors"), "numpy") as checkpoint:
        return json.loads(checkpoint.metadata()["progress"])


# Finished work


@pytest.mark.parametrize("name", MATCHES)
def test_results_and_records_open_and_replay(name):
    rows = experiments.read_results(f"{name}.parquet")
    assert frame_digest(rows) == EXPECTED[name]["rows"]
    assert records_digest(f"{name}.jsonl") == EXPECTED[name]["records"]

    records = list(experiments.read_records(f"{name}.jsonl"))
    assert len(records) == rows["game"].n_unique()
    for record in records:
        winners = rows.filter(game=record.number, won=True)["seat"].to_list()
        assert record.winners == winners
        assert list(record.game().winners) == winners
        again = experiments.play_again(f"{name}.parquet", record.number, seats=MATCHES[name])
        assert again.moves == record.moves


@pytest.mark.parametrize("name", MATCHES)
def test_the_stored_settings_give_the_same_match(name):
    header = experiments.read_header(f"{name}.parquet")
    rows = experiments.match(
        header["env_id"],
        table=header["table"],
        seats=MATCHES[name],
        games=header["games"],
        seed=header["seed"],
        positions=header.get("positions"),
        out="again.parquet",
        **header["options"],
    )
    assert_frame_equal(rows, experiments.read_results(f"{name}.parquet"))
    new_header = experiments.read_header("again.parquet")
    assert new_header["rules_hash"] == header["rules_hash"]
    assert new_header["agents_hash"] == header["agents_hash"]


@pytest.mark.parametrize("name", MATCHES)
def test_a_record_is_traced(name):
    trace = experiments.trace(f"{name}.jsonl")
    columns = ["game", "seat", "agent", "won", "decisions"]
    assert trace.rows.select(columns).rows() == experiments.read_results(f"{name}.parquet").select(columns).rows()


def test_a_stored_shard_merges_with_a_new_one():
    seats = {"sheriff": DICE}
    experiments.summarise_match("bang", seats=seats, games=6, seed=29, players=4, shard="0/2", out="new.parquet")
    experiments.merge_results(["new.parquet", "shard.parquet"], "all.parquet")
    assert frame_digest(experiments.read_results("all.parquet")) == EXPECTED["shard"]["merged_rows"]


def test_a_replay_shows_the_stored_talk():
    page = experiments.write_replay(experiments.read_record("talk.jsonl", 0), "talk.html")
    assert "Trust me" in page.read_text(encoding="utf-8")


def test_a_transcript_is_replaced_by_the_same_calls():
    stored = read_transcript("transcript.jsonl")
    experiments.match("bang", seats={"sheriff": TALKER}, games=2, seed=25, players=4, transcript="transcript.jsonl")
    assert read_transcript("transcript.jsonl") == stored


def test_a_comparison_is_played_again_with_the_same_results():
    stored = pl.read_parquet("comparison.parquet")
    header = experiments.read_header("comparison.parquet")
    experiments.compare(
        "bang", "heuristic", "random", games=20, seed=26, players=4, average=True, out="comparison.parquet"
    )
    assert_frame_equal(pl.read_parquet("comparison.parquet").drop(INTERVALS), stored.drop(INTERVALS))
    assert experiments.read_header("comparison.parquet")["comparison"] == header["comparison"]


def test_a_trace_opens_and_replays():
    trace = experiments.read_trace("trace")
    assert_trace_is(trace, EXPECTED["trace"])
    assert list(trace.game(2).winners) == trace.rows.filter(game=2, won=True)["seat"].to_list()


def test_a_trace_is_replaced_by_the_same_tables():
    stored_beliefs = experiments.read_trace("trace").beliefs
    trace = experiments.trace("bang", games=3, seed=27, players=4, beliefs="heuristic", out="trace")
    assert_trace_is(trace, EXPECTED["trace"])
    assert_frame_equal(trace.beliefs, stored_beliefs, abs_tol=1e-5)


def test_episodes_open_and_equal_new_ones():
    stored = experiments.Episodes.load("episodes.npz")
    new = experiments.collect(
        "bang", games=2, seed=28, players=4, teacher="heuristic:naive", oracle=True, dtype="uint8"
    )
    assert stored.settings == new.settings
    inputs = ["observations", "scale", "oracle", "masks"]
    targets = ["actions", "teacher_actions", "rewards", "roles"]
    indices = ["starts", "games", "seats", "steps"]
    for name in inputs + targets + indices:
        np.testing.assert_array_equal(getattr(stored, name), getattr(new, name), err_msg=name)


def test_a_score_opens():
    score = experiments.read_score("score.json")
    assert score.suite == "classic_v1"
    assert score.agent == "pretrained"
    assert score.score == pytest.approx(EXPECTED["score"]["points"])
    assert digest(score.results.tolist()) == EXPECTED["score"]["results"]


@pytest.mark.slow
def test_a_score_equals_a_new_one():
    stored = experiments.read_score("score.json")
    new = experiments.score("bang", "pretrained", pool="validation", deals=2)
    assert new.agent_hash == stored.agent_hash
    assert not new.minus("score.json").results.any()


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_opens(name):
    tables = experiments.read_study(name)
    assert {table: frame_digest(frame) for table, frame in tables.items()} == EXPECTED[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_a_study_is_drawn_again(name):
    report = experiments.redraw_study(name)
    assert experiments.read_header(f"{name}/rows.parquet")["env_id"] in report.read_text(encoding="utf-8")
    assert list(Path(name, "figures").iterdir())


@pytest.mark.slow
def test_a_study_across_populations_gives_the_same_rows_again():
    experiments.run_study("balance", "again", "balance/settings.toml")
    assert frame_digest(experiments.read_study("again")["rows"]) == EXPECTED["balance"]["rows"]


# Stopped evaluations


def test_a_stopped_match_resumes(capsys):
    rows = experiments.match(
        "bang",
        seats={"sheriff": DICE},
        games=270,
        seed=31,
        players=4,
        max_turns=6,
        out="stopped_match.parquet",
        record="stopped_match.jsonl",
    )
    assert_resumed("stopped_match", capsys)
    expected = EXPECTED["stopped_match"]
    assert frame_digest(rows) == expected["rows"]
    assert frame_digest(experiments.read_results("stopped_match.parquet")) == expected["rows"]
    assert records_digest("stopped_match.jsonl") == expected["records"]


def test_a_stopped_match_with_a_model_resumes_with_its_talk_and_calls(capsys):
    rows = experiments.match(
        "bang",
        seats={"sheriff": TALKER},
        games=4,
        seed=32,
        players=4,
        out="stopped_talk.parquet",
        record="stopped_talk.jsonl",
        transcript="stopped_talk_calls.jsonl",
    )
    assert_resumed("stopped_talk", capsys, most_rechecked=0)
    expected = EXPECTED["stopped_talk"]
    assert frame_digest(rows) == expected["rows"]
    assert records_digest("stopped_talk.jsonl") == expected["records"]
    calls = read_transcript("stopped_talk_calls.jsonl")
    assert digest([sorted(call.items()) for call in calls]) == expected["transcript"]


def test_a_stopped_comparison_resumes(capsys):
    rows = experiments.compare(
        "bang",
        DICE,
        "heuristic",
        role="outlaw",
        games=270,
        seed=33,
        players=4,
        max_turns=12,
        out="stopped_comparison.parquet",
    )
    assert_resumed("stopped_comparison", capsys)
    assert frame_digest(rows.drop(INTERVALS)) == EXPECTED["stopped_comparison"]["rows_without_intervals"]


@pytest.mark.slow
def test_a_stopped_score_resumes(capsys):
    score = experiments.score("million", DICE, pool="validation", deals=4, out="stopped_score.json")
    assert_resumed("stopped_score", capsys, most_rechecked=0.8)  # it has stored few more than are rechecked
    assert digest(score.results.tolist()) == EXPECTED["stopped_score"]["results"]


def test_a_stopped_trace_resumes(capsys):
    trace = experiments.trace(
        "bang",
        seats={"sheriff": DICE},
        games=270,
        seed=34,
        players=4,
        max_turns=2,
        beliefs="heuristic",
        out="stopped_trace",
    )
    assert_resumed("stopped_trace", capsys)
    assert_trace_is(trace, EXPECTED["stopped_trace"])


@pytest.mark.slow
def test_a_stopped_study_resumes(capsys):
    experiments.run_study(
        "balance",
        "stopped_study",
        populations=["heuristic", DICE],
        players=[4],
        focus_players=4,
        games=30,
        focus_games=30,
        editions={"classic": {}},
        variants={},
    )
    assert_resumed("stopped_study", capsys, most_rechecked=0.5)
    assert frame_digest(experiments.read_study("stopped_study")["rows"]) == EXPECTED["stopped_study"]["rows"]


# Stopped training


@pytest.mark.parametrize("run", ["stopped_league", "stopped_sb3", "stopped_exploit"])
def test_a_stopped_run_plays(run):
    rows = experiments.match("bang", seats={"sheriff": run}, games=2, players=4)
    assert len(rows) == 8


@pytest.mark.slow
def test_a_stopped_run_of_a_users_network_plays():
    pytest.importorskip("torch")
    rows = experiments.match("bang", seats={"sheriff": "network.py:Tiny@stopped_own_network"}, games=2, players=4)
    assert len(rows) == 8


@pytest.mark.slow
@pytest.mark.parametrize("run", RESUMING_COMMANDS)
def test_a_checkpoint_is_restored_in_full(run, renegade):
    """With no steps left, a run saves just what it restored: its weights, optimiser, average and exploiter."""
    pytest.importorskip("torch")
    checkpoint = Path(run, "checkpoint.safetensors")
    steps = EXPECTED[run]["at_stop"]["steps"]

    code, _, errors = renegade(f"{RESUMING_COMMANDS[run]} --steps {steps}")
    assert code == 0, errors

    assert checkpoint.read_bytes() != (SAMPLES / checkpoint).read_bytes()  # It holds the new number of steps.
    assert_same_tensors(checkpoint, SAMPLES / checkpoint, tolerance=0)


@pytest.mark.slow
@pytest.mark.parametrize("run", RESUMING_COMMANDS)
def test_a_stopped_run_resumes(run, renegade):
    pytest.importorskip("torch")
    code, _, errors = renegade(RESUMING_COMMANDS[run])
    assert code == 0, errors

    progress = read_progress(run)
    expected = EXPECTED[run]["at_end"]
    assert progress["batches"] == expected["batches"]
    assert progress["steps"] == expected["steps"]
    assert progress["kept"] == expected["kept"]
    assert_same_tensors(f"{run}/policy.safetensors", f"finished/{run}.safetensors", tolerance=WEIGHT_TOLERANCE)

    # A run that had started afresh would have written its first snapshot again, with other timings in it.
    first_snapshot = Path(run, "checkpoints", f"{expected['kept'][0]:012}.safetensors")
    assert first_snapshot.read_bytes() == (SAMPLES / first_snapshot).read_bytes()

    if run == "stopped_exploit":
        assert pl.read_parquet("stopped_exploit/gains.parquet")["games"].to_list() == [20]
    else:
        evaluations = pl.read_parquet(f"{run}/evaluations.parquet")
        assert evaluations["steps"].unique(maintain_order=True).to_list() == expected["kept"]
