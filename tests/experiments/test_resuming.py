"""A stopped job that is run again gives an unbroken run's result or a refusal, and nothing is lost."""

import json
import pickle
import random
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agents
import experiments
import million_env
from agents.expert import expert_file
from agents.games import rules_of
from agents.pretrained import pretrained_file
from experiments.evaluation import plans
from experiments.evaluation.parts import PartStore
from experiments.evaluation.resuming import TRUST_VARIABLE
from experiments.studies import study
from experiments.workers import Workers

AGENTS = '''
import json
import random
from pathlib import Path

import numpy as np

import agents



def setting(name):
    return json.loads(Path("settings.json").read_text())[name]


def count_call():
    fuse = Path("fuse")
    with Path("calls").open("ab") as log:
        log.write(b".")
        if fuse.exists() and log.tell() > int(fuse.read_text()):
            raise RuntimeError("Stopped on purpose.")


class Loader:
    """Its file stays the same, while what it loads may change."""

    def __init__(self):
        self.offset = setting("offset")

    def act(self, turn):
        count_call()
        return turn.legal_actions[(turn.rng.integers(2) + self.offset) % len(turn.legal_actions)]


class Batched:
    def __init__(self):
        self.offset = setting("offset")

    def act_batch(self, turns):
        count_call()
        return (turns.masks * np.roll(np.arange(1, turns.masks.shape[1] + 1), 7 * self.offset)).argmax(1)


class Gambler:
    """It has randomness of its own, so it never repeats a game."""

    def act(self, turn):
        count_call()
        return random.choice(turn.legal_actions)


class VersionedGambler(Gambler):
    version = "1"


def allow(turns):
    count_call()
    return turns.masks & (turns.actions.verb != ["leave", "offer"][setting("offset")])


def reply(prompt):
    count_call()
    with Path("model_calls").open("ab") as log:
        log.write(b".")
    return f"Move: {1 + setting('offset')}"


def unchanging_reply(prompt):
    with Path("model_calls").open("ab") as log:
        log.write(b".")
    return "Say: Trust me.\\nMove: 2"


class Styled(agents.TextAgent):
    def prompt(self, turn):
        count_call()
        return f"Style {setting('offset')}. " + super().prompt(turn)


class Talker:
    def act(self, turn):
        count_call()
        turn.say(f"I am number {setting('offset')}.")
        return turn.legal_actions[0]


class Delegator:
    def act(self, turn):
        count_call()
        return named_model.act(turn)


class Explorer:
    version = "1"

    def act(self, turn):
        count_call()
        return random.choice(turn.legal_actions) if random.random() < 0.02 else turn.legal_actions[0]


class Deputy:
    """What it loads shows in one role alone."""

    def act(self, turn):
        count_call()
        is_deputy = turn.view["role"] == "deputy"
        return turn.legal_actions[-setting("offset") if is_deputy else 0]


styled_model = Styled(unchanging_reply, name="styled")
wrapper = agents.restrict("policy.safetensors", allow)
unnamed_model = agents.TextAgent(reply)
named_model = agents.TextAgent(unchanging_reply, name="named", talk=True)
sampling_model = agents.TextAgent(lambda prompt: count_call() or f"Move: {random.randint(1, 2)}")
'''
RULES = {"players": 4, "quick": True}
GAMES = 24


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Small parts, and a folder with the agents."""
    monkeypatch.setattr(plans, "_SMALLEST_PART", 6)
    monkeypatch.setattr(plans, "_SMALLEST_PART_WITH_BOTS", 6)
    monkeypatch.setattr(study, "_PART", 6)
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(AGENTS)
    set_offset(0)
    shutil.copy(pretrained_file(rules_of("million")), "policy.safetensors")


def set_offset(offset):
    Path("settings.json").write_text(json.dumps({"offset": offset}))


def calls_made(name="calls"):
    return Path(name).stat().st_size if Path(name).exists() else 0


def match(agent, out, **more):
    return experiments.match("million", seats={0: agent}, games=GAMES, out=out, **RULES | more)


def compare(agent, out):
    return experiments.compare("million", "heuristic", agent, games=GAMES, out=out, **RULES)


def score(agent, out):
    return pl.DataFrame(experiments.score("million", agent, pool="validation", deals=3, out=out).results)


def trace(agent, out):
    return experiments.trace("million", seats={0: agent}, games=GAMES, out=out, **RULES).decisions


def run_study(agent, out):
    settings = {"game": "million", "agents": [agent, "heuristic"], "players": 4, "games": GAMES, "resamples": 20}
    experiments.run_study("ladder", out, **settings)
    return experiments.read_study(out)["rows"]


def stop(job, agent, out, share=0.6):
    """Run a job to its end elsewhere, and then stop it at `out` after a share of its calls. Give the whole result."""
    start = calls_made()
    whole = job(agent, f"unbroken-{calls_made()}")
    Path("fuse").write_text(str(calls_made() + int(share * (calls_made() - start))))
    with pytest.raises(RuntimeError, match="Stopped on purpose"):
        job(agent, out)
    Path("fuse").unlink()
    return whole


def contents(folder):
    return {path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stored_games():
    return {data for folder in Path().rglob("*.parts*") for data in contents(folder)}


CHANGES = {
    "nothing": lambda: None,
    "what it loads": lambda: set_offset(1),
    "its file": lambda: Path("mine.py").write_text(AGENTS.replace('setting("offset")', "1")),
    "the policy": lambda: shutil.copy(expert_file("expert", rules_of("million")), "policy.safetensors"),
}
JOBS = [match, compare, score, trace, run_study]
REPEATING = ["mine.py:Loader", "mine.py:Batched", "mine.py:wrapper", "mine.py:unnamed_model"]


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("job", JOBS)
def test_a_stopped_job_gives_an_unbroken_result_or_a_refusal(job, change, capsys):
    rng = random.Random(f"{job.__name__} {change}")
    agent = "mine.py:wrapper" if change == "the policy" else rng.choice(REPEATING)
    stop(job, agent, "out", share=rng.uniform(0.4, 0.9))
    before = stored_games()
    assert before
    CHANGES[change]()
    capsys.readouterr()

    try:
        result = job(agent, "out")
    except ValueError as refusal:
        assert change != "nothing"
        assert "unfinished" in str(refusal)  # noqa: PT017  (a refusal is only one of the two right outcomes)
        assert stored_games() == before
        return
    errors = capsys.readouterr().err
    assert_frame_equal(result, job(agent, "unbroken"))
    if change == "nothing":
        assert "Resuming from" in errors
        assert not stored_games()
    else:
        assert before <= stored_games() or "Resuming from" in errors


@pytest.mark.parametrize("agent", REPEATING)
def test_an_agent_that_loads_something_else_is_refused(agent):
    stop(match, agent, "out")
    set_offset(1)
    with pytest.raises(ValueError, match="differs from this one in an agent's play"):
        match(agent, "out")
    set_offset(0)
    assert_frame_equal(match(agent, "out"), match(agent, None))


def test_a_wrapped_policy_is_known_by_its_hash():
    stop(match, "mine.py:wrapper", "out")
    CHANGES["the policy"]()
    before = calls_made()
    with pytest.raises(ValueError, match="differs from this one in wrapped_agents"):
        match("mine.py:wrapper", "out")
    assert calls_made() == before


def test_shards_with_different_wrapped_policies_do_not_merge():
    for shard in (0, 1):
        experiments.summarise_match("million", table="mine.py:wrapper", games=4, shard=f"{shard}/2", out=f"{shard}")
        CHANGES["the policy"]()
    with pytest.raises(ValueError, match="differ in wrapped_agents"):
        experiments.merge_results(["0", "1"], "all")


def test_an_agent_that_does_not_repeat_itself_starts_again(capsys):
    stop(match, "mine.py:Gambler", "out")
    before = stored_games()
    match("mine.py:Gambler", "out")
    errors = capsys.readouterr().err
    assert "cannot be verified as unchanged" in errors
    assert "Resuming" not in errors
    assert contents("out.parts.1") == before


def test_a_version_vouches_for_an_agent_that_does_not_repeat_itself(capsys):
    stop(match, "mine.py:VersionedGambler", "out")
    match("mine.py:VersionedGambler", "out")
    assert "Resuming from" in capsys.readouterr().err


def test_paid_games_are_not_played_again_without_asking(monkeypatch, capsys):
    stop(match, "mine.py:sampling_model", "out")
    with pytest.raises(ValueError, match=TRUST_VARIABLE):
        match("mine.py:sampling_model", "out")
    monkeypatch.setenv(TRUST_VARIABLE, "1")
    match("mine.py:sampling_model", "out")
    assert "Resuming from" in capsys.readouterr().err


def test_a_bot_beside_a_model_is_checked_without_calling_the_model():
    def job(agent, out):
        return match(agent, out, table="mine.py:named_model")

    whole = stop(job, "mine.py:Loader", "out")
    before = calls_made("model_calls")
    set_offset(1)
    with pytest.raises(ValueError, match="an agent's play"):
        job("mine.py:Loader", "out")
    assert calls_made("model_calls") == before
    set_offset(0)
    assert_frame_equal(job("mine.py:Loader", "out"), whole)
    assert not stored_games()


@pytest.mark.parametrize(("agent", "table"), [("styled_model", "heuristic"), ("Talker", "mine.py:named_model")])
def test_another_prompt_is_noticed_without_calling_the_model(agent, table):
    def job(agent, out):
        return match(agent, out, table=table)

    stop(job, f"mine.py:{agent}", "out")
    before = calls_made("model_calls")
    set_offset(1)
    with pytest.raises(ValueError, match="an agent's play"):
        job(f"mine.py:{agent}", "out")
    assert calls_made("model_calls") == before


def test_a_bot_that_asks_a_model_pays_for_no_saved_game_again():
    whole = stop(match, "mine.py:Delegator", "out")
    calls_of_a_match = whole["bot_calls"].sum()
    assert_frame_equal(match("mine.py:Delegator", "out"), whole)
    assert calls_made("model_calls") < 2.1 * calls_of_a_match


def test_a_bot_that_seldom_explores_is_known_by_its_version(capsys):
    random.seed(0)
    for number in range(5):
        stop(match, "mine.py:Explorer", f"out{number}", share=0.2)
        match("mine.py:Explorer", f"out{number}")
        assert "Resuming from" in capsys.readouterr().err


@pytest.mark.slow
def test_every_scenario_of_a_score_is_rechecked():
    def job(agent, out):
        return experiments.score("bang", agent, pool="validation", deals=2, out=out)

    stop(job, "mine.py:Deputy", "out", share=0.9)
    set_offset(1)
    with pytest.raises(ValueError, match="an agent's play"):
        job("mine.py:Deputy", "out")


def test_models_of_one_name_that_change_places_are_refused():
    class Model(agents.OpenAIModel):
        def __call__(self, prompt):
            if ":2/" in self.identity["server"]:
                raise RuntimeError("Stopped on purpose.")
            return agents.Reply("Move: 1")

    up, down = (agents.TextAgent(Model("m", f"http://127.0.0.1:{port}/v1"), name="m") for port in (1, 2))
    with pytest.raises(RuntimeError, match="Stopped on purpose"):
        experiments.compare("million", up, down, games=4, out="out", **RULES)
    with pytest.raises(ValueError, match="differs from this one in models"):
        experiments.compare("million", down, up, games=4, out="out", **RULES)


def test_a_function_may_ask_the_default_server(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    stop(match, "mine.py:styled_model", "out")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
    with pytest.raises(ValueError, match="differs from this one in models"):
        match("mine.py:styled_model", "out")


def test_a_model_on_another_server_is_refused(monkeypatch):
    class Model(agents.OpenAIModel):
        calls_left = 60

        def __call__(self, prompt):
            Model.calls_left -= 1
            if Model.calls_left == 0:
                raise RuntimeError("Stopped on purpose.")
            return agents.Reply("Move: 1")

    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(RuntimeError, match="Stopped on purpose"):
        match(agents.TextAgent(Model("small"), name="small"), "out")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
    with pytest.raises(ValueError, match="differs from this one in models"):
        match(agents.TextAgent(Model("small"), name="small"), "out")


def test_a_users_files_among_the_parts_are_left_alone():
    Path("out.parts/notes").mkdir(parents=True)
    Path("out.parts/notes/ideas.txt").write_text("mine")
    Path("out.parts/1-2.parquet").write_text("mine too")
    match("random", "out.parts/other.parquet")
    before = contents("out.parts")
    match("heuristic", "out")
    assert contents("out.parts") == before


def test_another_jobs_few_quick_games_are_moved_aside(capsys):
    stop(match, "mine.py:Loader", "out", share=0.15)
    before = stored_games()
    match("heuristic", "out")
    assert contents("out.parts.1") == before
    assert "Kept the earlier games in" in capsys.readouterr().err


def test_scoring_two_agents_pays_for_neither_twice(renegade):
    line = "score million mine.py:named_model --against mine.py:Loader --pool validation --deals 2 --out scores"
    Path("fuse").write_text("30")
    assert "Stopped on purpose" in renegade(line).errors
    Path("fuse").unlink()
    before = calls_made("model_calls")
    code, _, _ = renegade(line)
    assert code == 0
    assert calls_made("model_calls") == before
    assert not stored_games()


def test_no_part_holds_or_is_sent_all_the_positions(monkeypatch):
    positions = [million_env.new_game(seed=seed, players=4).snapshot() for seed in range(60)]
    sent = []
    map_games = Workers.map_games

    def noting_sizes(workers, function, jobs):
        sent.extend(len(pickle.dumps(job)) for job in jobs)
        return map_games(workers, function, jobs)

    with monkeypatch.context() as patch:
        patch.setattr(Workers, "map_games", noting_sizes)
        patch.setattr(PartStore, "delete", lambda store, names: None)
        traced = experiments.trace("million", positions=positions, games=60, out="out")
    assert len(sent) == 10
    assert max(sent) < len(pickle.dumps(positions)) / 3
    assert all(len(json.dumps(header)) < 2000 for header in PartStore(Path("out/rows.parquet.parts")).headers())
    assert traced.rows["position"].unique().to_list() == list(range(60))
    assert traced.game(59, 0).snapshot() == million_env.from_position(positions[59], traced.rows["seed"][-1]).snapshot()


@pytest.mark.parametrize(
    ("play", "cause"),
    [
        (lambda: experiments.trace("bang", games=10**12), "GB of memory"),
        (lambda: experiments.trace("bang", games=10**12, out="out"), "holds at most"),
        (lambda: experiments.match("bang", games=10**12), "GB of memory"),
        (lambda: experiments.summarise_match("bang", games=10**12), "too many for one run"),
        (lambda: experiments.compare("bang", "random", "heuristic", games=10**12), "too many for one run"),
        (lambda: experiments.collect("bang", games=10**12), "memory|too many"),
    ],
)
def test_far_too_many_games_are_refused_at_once(play, cause):
    with pytest.raises(ValueError, match=cause):
        play()
