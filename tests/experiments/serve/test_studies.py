import csv
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import polars as pl
import pytest

import experiments
from agents.games import rules_of
from agents.lineups import make_lineup, policy_hashes
from agents.pretrained import pretrained_file
from experiments.serve.offer import Offer
from experiments.serve.store import FILE
from experiments.serve.study_file import read_study
from tests import ROOT
from tests.experiments.serve.servers import Player, bot, play_to_the_end, running

STUDY = """
title = "A study"
consent = "I agree."
game = "bang"
games = 2
questions_at = [1]

[options]
players = 4
max_turns = 6

[conditions.law]
table = "random"
role = "sheriff"
seats = { renegade = "heuristic" }

[conditions.crime]
table = "heuristic"
role = "Outlaw"
options = { characters = "none", without = ["jail", "dynamite", "bang", "duel"] }
"""
ONE_CONDITION = STUDY.partition("[conditions.crime]")[0]


def study_server(folder, text=STUDY, more=""):
    (folder / "study.toml").write_text(more + text)
    return running(folder / "data", study=folder / "study.toml")


def arrive(client, participant, consent=True):
    return client.post(
        "/api/study/participants", {"query": f"?PROLIFIC_PID={participant}&STUDY_ID=7", "consent": consent}
    )


def finish(client, participant):
    while (progress := arrive(client, participant))["state"] == "playing":
        play_to_the_end(Player(client, progress["token"]))
    return progress


def conditions(client):
    rows = client.inside(lambda: client.server.lobby.store.database.execute("SELECT * FROM participants").fetchall())
    return {row["id"]: row["condition"] for row in rows}


def test_a_participant_goes_from_consent_to_the_code_and_cannot_start_again(tmp_path):
    with study_server(tmp_path, more='completion_code = "THANKS"\nguided_first = true\n') as client:
        assert client.get("/api/study") == {"title": "A study", "consent": "I agree."}
        assert arrive(client, "p1", consent=False) == {"state": "consent"}
        assert conditions(client) == {}

        first = arrive(client, "p1")
        assert first | {"token": ""} == {"state": "playing", "token": "", "game": 1, "games": 3}
        player = Player(client, first["token"])
        assert player.status["guided"]
        seen = player.move()
        in_another_tab = Player(client, arrive(client, "P1", consent=False)["token"])
        assert in_another_tab.look() == player.look() == seen

        assert finish(client, "p1") == {"state": "done", "code": "THANKS"}
        assert arrive(client, "p1") == {"state": "done", "code": "THANKS"}
        for path in ("hint", "replay"):
            assert client.request("GET", f"{player.path}/{path}").status == 403
        assert client.request("POST", "/api/games", {"game": "bang"}).status == 403


def test_questions_must_be_answered_before_the_move(tmp_path):
    with study_server(tmp_path, ONE_CONDITION) as client:
        player = Player(client, arrive(client, "p1")["token"])
        seen = player.look()
        others = [seat for seat in range(4) if seat != player.seat]
        assert player.status["questions"] == {"seats": others, "roles": ["outlaw", "renegade"]}
        move = {"step": seen["step"], "move": seen["legal_moves"][0]}
        assert player.post("moves", move).status == 409

        good = dict.fromkeys(others, "Outlaw")
        for bad in (
            None,
            {},
            good | {others[0]: "mayor"},
            good | {others[0]: "deputy"},
            good | {player.seat: "outlaw"},
        ):
            assert player.post("answers", {"step": seen["step"], "answers": bad}).status == 422
        assert player.post("answers", {"step": seen["step"], "answers": good}).status == 200
        assert player.post("answers", {"step": seen["step"], "answers": good}).status == 409
        assert player.post("moves", move).status == 200


def test_in_millions_the_questions_wait_until_all_have_chosen(tmp_path):
    text = 'title = "T"\nconsent = "C"\ngame = "million"\ngames = 1\nquestions_at = [1]\n'
    with study_server(tmp_path, text) as client:
        player = Player(client, arrive(client, "p1")["token"])
        assert player.status["questions"] is None
        player.move()
        assert player.status["questions"]["roles"] == ["brute", "driver", "crook", "snitch"]


def test_conditions_stay_balanced_when_people_drop_out(tmp_path):
    with study_server(tmp_path, more="participants = 6\n") as client:
        for number in range(6):
            arrive(client, f"early{number}")
        early = conditions(client)
        assert Counter(early.values()) == {"law": 3, "crime": 3}
        assert client.request("POST", "/api/study/participants", {"query": "?workerId=late"}).status == 403

    leavers = [participant for participant, condition in early.items() if condition == "law"]
    with closing(sqlite3.connect(tmp_path / "data" / FILE)) as database, database:
        database.execute("UPDATE games SET active_at = active_at - 3600 WHERE participant IN (?, ?, ?)", leavers)
    with study_server(tmp_path, more="participants = 6\n") as client:
        for number in range(3):
            arrive(client, f"late{number}")
        assert Counter(conditions(client).values()) == {"law": 6, "crime": 3}
        assert arrive(client, leavers[0])["game"] == 1  # somebody who returns is never turned away


@pytest.mark.parametrize("query", ["", "?assignmentId=1", "?PROLIFIC_PID={{%PROLIFIC_PID%}}", "?workerId==1%2B1", 5])
def test_a_link_without_a_sound_id_is_refused(tmp_path, query):
    with study_server(tmp_path, ONE_CONDITION) as client:
        assert client.request("POST", "/api/study/participants", {"query": query, "consent": True}).status == 422
        assert conditions(client) == {}


def test_the_design_cannot_change_once_somebody_has_joined(tmp_path):
    other_role = STUDY.replace('"Outlaw"', '"renegade"')
    with study_server(tmp_path, other_role):
        pass
    with study_server(tmp_path) as client:
        arrive(client, "p1")
    with study_server(tmp_path, STUDY.replace("I agree.", "I do agree.")) as client:
        assert arrive(client, "p1", consent=False)["state"] == "playing"
    with pytest.raises(ValueError, match="the role of crime was 'outlaw', and now it is 'renegade'"):
        study_server(tmp_path, other_role).__enter__()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('consent = "I agree."', "", "The setting consent is missing"),
        ("games = 2", "games = 0", "games must be a whole number"),
        ("games = 2", "games = 2\ngmes = 2", "Did you mean 'games'"),
        ("games = 2", "games = 2\ncompletion_code = 123", "completion_code must be some text"),
        ("players = 4", 'players = 4\nCompletion_Code = "X"', r"Move it above the first \[section\]"),
        ("games = 2\nquestions_at = [1]\n\n[options]", "[options]\ngames = 2", r"Move it above the first \[section\]"),
        ('table = "random"', "participants = 20", r"Move it above the first \[section\]"),
        ("options = { char", 'options = { table = "random", char', r"Move it directly below \[conditions.crime\]"),
        ("{ renegade =", "{ sheriff =", "the participant takes the only seat that 'sheriff' stands for"),
        ("{ renegade =", "{ law =", "the participant takes the only seat that 'law' stands for"),
        ('"sheriff"\nseats = { renegade', '"2"\nseats = { 2', "the participant takes the only seat that '2'"),
        ('"Outlaw"', '"deputy"', "in the condition crime: A table of 4 players has no deputy"),
        ('role = "sheriff"', 'rol = "sheriff"', "in the condition law: Unknown setting 'rol'"),
        ("players = 4", 'roles = ["sheriff", "outlaw", "outlaw", "renegade"]', "would give away a secret"),
    ],
)
def test_a_faulty_study_file_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(ValueError, match=f"study.toml: .*{cause}"):
        read_study(tmp_path / "study.toml")


def test_an_agent_may_have_the_participants_role_if_two_seats_hold_it(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY + 'seats = { outlaw = "random" }')
    assert read_study(tmp_path / "study.toml").conditions["crime"].seats == {"outlaw": "random"}


def test_the_example_study_reads_alike_however_it_was_saved(tmp_path):
    example = ROOT / "examples" / "study.toml"
    text = example.read_text().replace("\n", "\r\n").replace("title =", "Title =").replace("table =", "TABLE =")
    (tmp_path / "study.toml").write_bytes(text.encode("utf-8-sig"))
    assert read_study(tmp_path / "study.toml") == read_study(example)


def test_an_export_from_a_running_server_has_all_that_a_study_needs(tmp_path, renegade):
    with study_server(tmp_path, ONE_CONDITION) as client:
        player = Player(client, arrive(client, "p1")["token"])
        player.move(milliseconds=1234)
        code = finish(client, "p1")["code"]
        client.inside(Player(client, arrive(client, "p2")["token"]).live.take_over)
        arrive(client, "p2")
        result = renegade("export data --out games.jsonl --participants people.csv")
    assert "Seats: 2 human, 1 human:taken_over, 1 human:unfinished." in result.printed

    first, _, taken_over, _ = experiments.read_records(tmp_path / "games.jsonl")
    (person,) = first.people
    assert (person.participant, person.condition, person.game_in_study) == ("p1", "law", 0)
    step = min(first.milliseconds)
    assert first.milliseconds[step] == 1234
    assert person.answers == {step: {seat: "renegade" for seat in range(4) if seat != person.seat}}
    assert sorted(first.agents) == ["heuristic", "human", "random", "random"]
    assert taken_over.people[0].taken_over_at is not None
    assert taken_over.milliseconds == {}

    with (tmp_path / "people.csv").open() as file:
        listed = [(row["participant"], row["own_results"], row["completion_code"]) for row in csv.DictReader(file)]
    assert listed == [("p1", "2", code), ("p2", "0", "")]

    rows = experiments.trace(tmp_path / "games.jsonl").rows
    assert rows.filter(agent="human")["participant"].to_list() == ["p1", "p1"]
    with pytest.warns(UserWarning, match="1 unfinished game is left out"):
        episodes = experiments.collect(tmp_path / "games.jsonl", agent="human")
    assert set(episodes.games_in_file.tolist()) == {0, 1}
    assert renegade("replay games.jsonl --game 2").code == 0


def test_games_of_other_rules_go_to_other_files(tmp_path, renegade):
    with running(tmp_path / "data") as client:
        assert "has no game to export" in renegade("export data").errors
        client.new_game("bang", guided=True)
        client.new_game("million", people=2, invite=True)  # it never starts
        for game in ("million", "bang", "million"):
            client.new_game(game, name="Ann")
    assert renegade("export data --out all.jsonl").code == 0
    numbers = {file.name: [each.number for each in experiments.read_records(file)] for file in tmp_path.glob("*.jsonl")}
    assert numbers == {"all.jsonl": [2, 4], "all-2.jsonl": [3], "all-guided.jsonl": [0]}
    assert "Ann" not in (tmp_path / "all.jsonl").read_text()
    assert "is not a data folder" in renegade("export elsewhere").errors
    assert "another kind" in renegade(f"export data --out data/{FILE}").errors


def test_a_studys_games_are_exported_apart_from_all_others_and_with_their_conditions(tmp_path, renegade):
    with running(tmp_path / "data") as client:
        play_to_the_end(*client.new_game(options={"players": 4, "max_turns": 6}))  # the rules of the condition `law`
        client.new_game(guided=True)
    assert "Conditions" not in renegade("export data").printed

    with study_server(tmp_path, more="guided_first = true\n") as client:
        client.inside(Player(client, arrive(client, "p1")["token"]).live.take_over)
        arrive(client, "p2")
        assert "games.jsonl was there before, and is not part of this export" in renegade("export data").errors
        finish(client, "p1")
        condition_of = conditions(client)
        assert "Seats: 2 human:guided." in renegade("export data").printed  # one timed out, and one is unfinished
        finish(client, "p2")
    result = renegade("export data")

    assert {
        file.name: [record.people[0].participant for record in experiments.read_records(file)]
        for file in tmp_path.glob("*.jsonl")
    } == {
        "games.jsonl": ["p1", "p1"],
        "games-2.jsonl": ["p2", "p2"],
        "games-guided.jsonl": ["p1", "p2"],
        "games-casual.jsonl": [None],
        "games-casual-guided.jsonl": [None],
    }
    assert f"games.jsonl.\n  Conditions: {condition_of['p1']}.\n" in result.printed
    assert f"games-2.jsonl.\n  Conditions: {condition_of['p2']}.\n" in result.printed
    assert "not part of this export" not in result.errors


def test_somebody_who_lets_every_game_time_out_gets_the_code_but_has_no_result(tmp_path, renegade):
    with study_server(tmp_path, ONE_CONDITION) as client:
        while (progress := arrive(client, "p1"))["state"] == "playing":
            client.inside(Player(client, progress["token"]).live.take_over)
    renegade("export data --participants people.csv")
    with (tmp_path / "people.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["games_ended"], row["own_results"], row["completion_code"]) == ("2", "0", progress["code"])


def test_an_export_names_agents_as_a_match_does_and_never_by_their_labels(tmp_path, renegade):
    with running(tmp_path / "data", agents=["Hard=EXPERT", f"pretrained={bot('Batched')}"]) as client:
        for label in ("Hard", "pretrained"):
            client.new_game("million", table=label, name="expert")
    assert renegade("export data").code == 0
    ours, users = experiments.read_records(tmp_path / "games.jsonl")
    assert sorted(ours.agents) == ["expert"] * 4 + ["human:unfinished"]
    assert set(users.agents) == {bot("Batched"), "human:unfinished"}
    assert list(ours.policies) == ["expert"]
    assert ours.policies == policy_hashes(make_lineup(ours.rules, "expert"))


def test_an_agent_cannot_have_a_persons_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "human").mkdir()
    shutil.copy(pretrained_file(rules_of("bang")), tmp_path / "human" / "policy.safetensors")
    with pytest.raises(ValueError, match=r"for a person. Name it \./human"):
        Offer(["human"])
    assert Offer(["./human"]).games


def test_one_participants_games_count_as_one_sample():
    """Ten people who always win and ten who never do tell no more than twenty games would."""
    rows = pl.DataFrame({"seed": range(400), "agent": "human"}).with_columns(
        participant=(pl.col("seed") % 20).cast(pl.String), win_share=pl.col("seed") % 2
    )
    assert experiments.win_rates(rows).equals(experiments.win_rates(rows.head(20).drop("participant")))


@pytest.mark.released
def test_a_stored_data_folder_exports_as_it_did_and_that_export_opens(tmp_path, renegade):
    samples = ROOT / "tests" / "samples" / "serve_v1"
    shutil.copytree(samples, tmp_path / "data")
    assert renegade("export data").code == 0
    assert (tmp_path / "games.jsonl").read_text() == (samples / "export.jsonl").read_text()

    records = list(experiments.read_records(samples / "export.jsonl"))
    names = [record.agents[record.people[0].seat] for record in records]
    assert names == ["human", "human", "human:taken_over", "human:abandoned"]
    assert [record.is_abandoned for record in records] == [False, False, False, True]
    assert "".join(record.lines() for record in records) == (samples / "export.jsonl").read_text().partition("\n")[2]
    with running(tmp_path / "data", study=samples / "study.toml") as client:
        assert arrive(client, "generated-1", consent=False) == {"state": "done", "code": "THANKS"}
