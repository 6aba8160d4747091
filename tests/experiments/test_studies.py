import html
import re
import subprocess
import sys
import tomllib

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bang_env
import experiments
from agents.games import rules_of
from agents.tuning import built_in
from experiments import studies
from experiments.evaluation import driver
from experiments.evaluation.plans import Plan
from experiments.evaluation.playing import DEFAULT_CONTEXT, play_and_record
from experiments.evaluation.results import rules_in
from experiments.studies import across, answers
from experiments.studies.agent_descriptions import describe_agent
from experiments.studies.deduction.report import scored
from experiments.studies.running import gathered, job_of
from experiments.studies.sections import verdicts
from experiments.studies.settings import load_study, module_of
from experiments.studies.study import Match
from experiments.studies.survival import report as survival_report
from experiments.studies.survival.acts import hostile_acts
from experiments.studies.wording import displayed_frame
from experiments.workers import Workers
from tabletop.core.ruleset import game_of

pytestmark = pytest.mark.slow

TWO = {"populations": ["expert", "pretrained"], "games": 60}
BRIEFLY = {"steps": 100, "training": {"games_at_once": 8, "minibatch": 128}}
SMALL = {
    "balance": TWO
    | {"players": [5], "focus_games": 100, "editions": {"classic": {}}, "variants": {"tough": {"sheriff_bonus": 9}}},
    "renegade": TWO | BRIEFLY | {"duel_games": 6, "bans": ["keeps out"], "others": []},
    "deception": TWO | BRIEFLY | {"open_roles": {"Renegade open": ["renegade"]}},
    "bargaining": TWO | BRIEFLY | {"variants": {"no talk": {"laps": 0}}},
    "walkers": TWO | BRIEFLY | {"rewards": [1, -0.5]},
    "survival": {
        "agents": ["heuristic", "heuristic:balancer", "heuristic:lurker"],
        "players": [5, 8],
        "games": 1000,
        "slow_tables": [],
        "slow_agents": ["search:200"],
        "slow_agent_games": 3,
    },
    "roles": {
        "players": [5],
        "games": 600,
        "character_games": 800,
        "character_editions": ["classic"],
        "variants": {
            "same": {"bounty": 3},
            "tough": {"sheriff_bonus": 6},
            "Walker mode": {"base": "Walking Dead", "walkers": True},
            "short": {"max_turns": 1},
        },
    },
    "deduction": {
        "agents": ["heuristic", "heuristic:naive", "pretrained"],
        "tables": ["heuristic"],
        "players": [5],
        "games": 150,
    },
    "negotiation": {
        "games": 200,
        "slow_tables": [],
        "lie_rates": [0, 1],
        "leaving_prices": [],
        "variants": {"mute": {"laps": 0}},
    },
    "ladder": {"agents": ["random", "heuristic", "heuristic_v1"], "games": 200, "resamples": 50},
    "survival-reward": {
        "steps": 200,
        "games": 60,
        "slow_tables": [],
        "training": {"games_at_once": 8, "width": 8, "minibatch": 128},
    },
}
DUEL = {"game": "million", "agents": ["random", "heuristic"], "games": 20, "resamples": 20}


def tables_of(matches, workers=1):
    with driver.run_job(job_of(matches, None), Workers(workers), progress=False) as parts:
        return gathered(matches, parts).tables


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    """Each study is run once, when it is first asked for."""
    root = tmp_path_factory.mktemp("studies")

    def folder(name):
        if name == "survival-reward":
            pytest.importorskip("torch")
        if not (root / name / "report.html").exists():
            experiments.run_study(name, root / name, SMALL[name])
        return root / name

    return folder


def table(folder, name):
    return pl.read_csv(folder / "tables" / f"{name}.csv")


@pytest.mark.parametrize("name", studies.NAMES)
def test_a_study_writes_rows_figures_and_a_page_that_stands_alone(name, folder_of, browser):
    folder = folder_of(name)
    head = experiments.read_header(folder / "rows.parquet")
    assert head["format_version"] == 1
    assert head["rules_hash"] == rules_in(head["matches"][0]).rules_hash
    assert head["env_id"] == rules_of(game_of(head["env_id"])).env_id  # the game's latest version
    assert load_study(name, folder / "settings.toml") == load_study(name, SMALL[name] | {"game": head["env_id"]})
    pictures = sorted((folder / "figures").glob("*.png"))
    assert pictures
    assert all(picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for picture in pictures)

    page = browser.new_page(viewport={"width": 420, "height": 800})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 600).length") == len(pictures) + 1
    assert 1 <= len(re.findall(r"\.( |$)", page.inner_text("#answer"))) <= 5
    assert re.search(r"\d", page.inner_text("#reason"))
    explained = set(page.locator("#agents code").all_inner_texts())
    assert {match["table"] for match in head["matches"] if "training" not in match["table"]} <= explained
    assert "your own" not in page.inner_text("#agents")
    assert not re.search(r"\b(as it is|not shown|one run|no ban|last two,|processor)\b", page.text_content("main"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert len([url for url in asked if not url.startswith("data:")]) == 1
    assert "truncated" in page.inner_text("#games")
    assert not {"nan", "None", "null"} & set(page.inner_text("main").replace("(", " ").replace(")", " ").split())
    page.close()


@pytest.mark.parametrize("name", studies.NAMES)
def test_a_studys_own_settings_load_and_quick_plays_fewer_games(name):
    full = load_study(name)
    quick = load_study(name, quick=True)
    assert quick.games < full.games
    assert load_study(name, {"games": 7}, quick=True).games == 7


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("survival", {"agents": ["heuristic:lurker"], "players": [4], "focus_players": 4, "slow_agents": []}),
        ("roles", {"editions": {"dead": {"edition": "walking_dead"}}, "variants": {}, "character_editions": []}),
        ("deduction", {"agents": ["heuristic"], "options": {"max_turns": 1}}),
        ("negotiation", {"options": {"laps": 0}, "variants": {}, "lie_rates": []}),
    ],
)
def test_a_study_with_next_to_nothing_to_tell_still_reports(name, least, tmp_path):
    study = load_study(name, SMALL[name] | least | {"games": 2})
    report = module_of(name, "report").report(study, tables_of(study.matches(tmp_path)))
    assert all(section.findings for section in report.sections)


@pytest.mark.filterwarnings("ignore::agents.caveats.OutsideTrainingWarning")
@pytest.mark.parametrize("name", [name for name in studies.NAMES if name not in ("survival-reward", "walkers")])
def test_two_games_give_no_significant_evidence(name, tmp_path):
    few = {key: 2 for key in SMALL[name] if key.endswith("games")}
    untrained = {"steps": 0} if "steps" in SMALL[name] else {}
    study = load_study(name, SMALL[name] | few | untrained)
    report = module_of(name, "report").report(study, tables_of(study.matches(tmp_path)))
    answering = [section for section in report.sections if section.answer]
    assert answering
    for section in answering:
        assert section.answer.startswith("There is no significant evidence")
        assert section.reason


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("roles", "In the edition 'classic' at 5 players, the law won most often."),
        ("survival", "heuristic:lurker won less often."),
        ("deduction", "Compared with counting alone, heuristic and pretrained guessed a hidden role correctly more"),
        ("negotiation", "The brute was the role that survived most often."),
        ("ladder", "There is no significant evidence that any one of these agents is the strongest."),
        ("survival-reward", "There is no significant evidence that the survival reward changed"),
    ],
)
def test_a_report_opens_with_the_answer_that_its_games_support(name, answer, folder_of):
    page = html.unescape((folder_of(name) / "report.html").read_text("utf-8"))
    assert answer in re.search(r'<p id="answer">(.*)</p>', page)[1]


def test_conclusions_follow_each_differences_sign_and_verdict():
    differences = pl.DataFrame(
        {
            "name": ["a", "b", "c", "{d}", "e"],
            "difference": [0.1, -0.1, 0.1, 0.1, -0.1],
            "verdict": [across.HOLDS, across.EACH_RUN, across.DISAGREE, across.NOT_SHOWN, across.NOT_SHOWN],
        }
    )
    assert answers.conclusions(differences, "rule {name}", "wins") == (
        "Rule a raised wins. Rule b lowered wins. The populations disagree on how rule c changed wins. "
        "There is no significant evidence that rule {d} or rule e changed wins."
    )
    assert answers.conclusions(differences.tail(2), "{name}", "wins", setting="a price") == (
        "There is no significant evidence that a price of {d} or e changed wins."
    )


@pytest.mark.parametrize(
    ("values", "leader"),
    [
        ([0.6, 0.3, 0.7, 0.2], "a"),
        ([0.6, 0.3, 0.2, 0.7], None),
        ([0.6, 0.3, 0.5, 0.45], None),
        ([0.6, 0.3, 0.7, float("nan")], None),
    ],
)
def test_a_leader_must_be_clearly_ahead_in_every_population(values, leader):
    estimates = pl.DataFrame({"population": [1, 1, 2, 2], "side": ["a", "b"] * 2, "value": values})
    estimates = estimates.with_columns(low=pl.col("value") - 0.05, high=pl.col("value") + 0.05)
    assert answers.clear_leader(estimates, "side") == leader


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("heuristic_v1:lurker", "starts no fight"),
        ("expert:2", "training run 2"),
        ("expert:search:64", "league self-play, with look-ahead search"),
        ("search:200", "simulated games"),
        ("runs/mine:search", "your own agent, with look-ahead search"),
        ("oracle:bot.py:Bot", "your own agent, and it sees the hidden"),
        ("openai:some-model", "a language model"),
    ],
)
def test_an_agent_is_explained_by_its_name_alone(name, words):
    assert words in describe_agent(name, rules_of("bang"))


@pytest.mark.parametrize("name", ["bot.py:Search", "runs/expert", "search:30+ban", "heuristic:mine"])
def test_a_users_agent_is_not_taken_for_a_built_in_one(name):
    assert describe_agent(name, rules_of("bang")) == "your own agent"


@pytest.mark.parametrize("game", ["bang", "million"])
def test_every_built_in_heuristic_has_a_description_of_its_own(game):
    rules = rules_of(game)
    descriptions = {describe_agent(name, rules) for name in built_in(rules)}
    assert len(descriptions) == len(built_in(rules))
    assert not any("different weights" in description for description in descriptions)


def test_stored_values_are_translated_only_for_display(folder_of):
    stored = table(folder_of("renegade"), "bans")
    assert set(stored["stage"]) == {"as it is", "trained"}
    assert set(stored["verdict"]) <= set(across.VERDICTS)
    assert not set(displayed_frame(pl.DataFrame({"verdict": across.VERDICTS}))["verdict"]) & set(across.VERDICTS)
    users_variant = pl.DataFrame({"rules": ["as it is"]})
    assert displayed_frame(users_variant).equals(users_variant)


def test_survival_plays_the_games_that_a_match_does(folder_of):
    rows = experiments.read_study(folder_of("survival"))["rows"].filter(agent="heuristic:lurker", players=5)
    theirs = experiments.match("bang", seats={"renegade": "heuristic:lurker"}, games=1000, seed=1000)
    assert_frame_equal(rows.select(theirs.columns).cast({"agent": pl.String}), theirs.filter(role="renegade"))


@pytest.mark.parametrize("options", [{}, {"edition": "walking_dead", "expansion": True}], ids=str)
def test_the_acts_of_a_renegade_are_those_on_the_public_record(options):
    plan = Plan(rules_of("bang", **options), "random", None, games=200, seed=1000)
    tables = Match({}, plan, watch=hostile_acts).play(range(200), DEFAULT_CONTEXT)
    _, records = play_and_record(plan, range(200))
    for record in records:
        roles = tables["rows"].filter(game=record.number)["classic_role"].to_list()
        renegade = record.game().view(0)["players"][roles.index("renegade")]
        harmed = [role for seat, role in enumerate(roles) for _ in range(renegade["harmed"][seat])]
        acts = tables["acts"].filter(game=record.number)
        assert sorted(acts["target_role"].cast(pl.String)) == sorted(harmed)


def test_an_act_comes_with_the_life_that_the_law_had(folder_of):
    acts = experiments.read_study(folder_of("survival"))["acts"].filter(agent="heuristic")
    first = acts.filter(turn=2).row(0, named=True)
    dealt = bang_env.new_game(seed=first["seed"]).snapshot()["players"]
    assert 0 < first["law_life"] <= sum(player["life"] for player in dealt if player["role"] in ("sheriff", "deputy"))


def test_survival_finds_what_the_styles_were_built_to_do(folder_of):
    folder = folder_of("survival")
    assert table(folder, "target_shifts").filter(agent="heuristic:balancer")["high"].item() < -0.2
    assert table(folder, "win_differences").filter(agent="heuristic:lurker", players=5)["p_holm"].item() < 0.001
    assert "survives longer but wins less is heuristic:lurker" in (folder / "report.html").read_text("utf-8")
    killers_shares = table(folder, "killers").group_by("players", "agent").agg(pl.sum("value"))
    assert killers_shares["value"].to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("winner", "answer"), [("heuristic", "also wins more."), ("frail", "game wins less."), (None, "no significant")]
)
def test_the_answer_on_surviving_comes_from_the_rows(winner, answer):
    rows = pl.concat(
        pl.DataFrame({"table": "t", "players": 5, "agent": agent, "seed": range(200), "turns": 50}).with_columns(
            eliminated_turn=pl.when((pl.col("seed") < 100) & (agent == "frail")).then(3),
            win_share=((pl.col("seed") >= 150) & (agent == winner)).cast(pl.Float64),
        )
        for agent in ("heuristic", "frail")
    )
    section = survival_report.survival_and_winning(survival_report.Renegades(load_study("survival"), rows))
    assert answer in section.answer


def test_a_difference_that_fails_holm_is_told_as_not_significant():
    rows = {"name": ["a", "b"], "difference": [0.1, -0.02], "low": [0.05, -0.03], "high": [0.15, -0.01]}
    sentences = verdicts("The rate", pl.DataFrame(rows | {"p_holm": [0.01, 0.06]}), "for {name}")
    assert sentences.replace("\N{MINUS SIGN}", "-") == (
        "The rate is significantly higher for a (+10.0 points; +5.0 to +15.0). "
        "It does not differ significantly for b (-2.0 points; -3.0 to -1.0)."
    )


def test_roles_tells_a_real_change_from_none_and_counts_truncation(folder_of):
    folder = folder_of("roles")
    shifts = table(folder, "variants_by_run")
    assert set(shifts.filter(rules="same")["difference"]) == {0}
    assert set(shifts.filter(rules="same")["p_holm"]) == {1}
    assert shifts.filter(rules="tough", side="law")["low"].item() > 0.05
    assert table(folder, "variant_sides").filter(side="walkers")["rules"].to_list() == ["Walker mode"]
    assert len(table(folder, "characters")) == 16 * 4
    assert f"{600 / 4400:.3%} were truncated" in (folder / "report.html").read_text("utf-8")


def test_the_prior_is_what_a_player_who_ignores_behaviour_believes(folder_of):
    beliefs = experiments.read_study(folder_of("deduction"))["beliefs"]
    prior, naive = (beliefs.filter(agent=name).drop("agent") for name in ("prior", "heuristic:naive"))
    assert_frame_equal(prior, naive, abs_tol=1e-4)
    assert prior.filter(turn=1).select("deputy", "outlaw", "renegade").unique().rows() == [(0.25, 0.5, 0.25)]
    assert not prior.select("game", "turn", "target").is_duplicated().any()
    assert table(folder_of("deduction"), "calibration_errors").filter(agent="prior")["calibration_error"].item() < 1e-6
    assert table(folder_of("deduction"), "accuracy_differences").filter(agent="heuristic")["low"].item() > 0.1


def test_beliefs_are_scored_as_by_hand():
    probs = {"sheriff": 0.0, "deputy": [0.4, 0.1], "outlaw": [0.4, 0.7], "renegade": 0.2, "target_role": "deputy"}
    found = scored(pl.DataFrame(probs))
    assert found["accuracy"].to_list() == [0.5, 0.0]
    assert found["brier"].to_list() == pytest.approx([0.56, 1.34])


def test_the_rounds_and_deals_of_negotiation_add_up_to_the_tallies(folder_of):
    tables = experiments.read_study(folder_of("negotiation"))
    rows = tables["rows"].filter(experiment="none")
    sums = (
        tables["rounds"]
        .group_by("game", "seat", maintain_order=True)
        .agg(
            rounds=pl.len(),
            cash=pl.sum("gain"),
            survived=pl.sum("survived"),
            leaves=(~pl.col("stayed")).sum(),
            lied=pl.any("lied"),
        )
    )
    assert sums.rows() == rows.with_columns(lied=pl.col("lies") > 0).select(sums.columns).rows()
    deals = tables["proposals"].filter("accepted")
    left = deals.join(tables["rounds"], left_on=["game", "round", "leaver"], right_on=["game", "round", "seat"])
    assert len(left) > 100
    assert left.select(~pl.col("stayed") & (pl.col("role") == pl.col("leaver_role"))).to_series().all()
    assert deals.filter(pl.col("kind") != "promise")["amount"].sum() < rows["paid"].sum() <= deals["amount"].sum()
    liar = tables["rows"].filter(experiment="lie_rate", level="1.0")
    assert liar["lies"].sum() == liar["claims"].sum() > 0


def test_two_identical_agents_show_no_difference_on_the_ladder(folder_of):
    gaps = table(folder_of("ladder"), "gaps")
    (twins,) = gaps.filter(pl.col("rival") != "random").to_dicts()
    assert round(twins["difference"], 6) == 0
    assert round(twins["p_holm"], 3) == 1
    assert (gaps.filter(rival="random")["low"] > 100).all()


def test_the_reward_study_judges_across_training_seeds_and_trains_each_once(folder_of):
    folder = folder_of("survival-reward")
    runs = {run.name: tomllib.loads((run / "settings.toml").read_text()) for run in (folder / "training").iterdir()}
    for name, run in runs.items():
        assert name == f"{run['reward']}-{run['seed']}"
    assert len(runs) == 6
    overall, seeds = (table(folder, name).filter(measure="survives early") for name in ("effect", "effect_by_seed"))
    assert overall["difference"][0] == pytest.approx(seeds["difference"].mean())
    assert overall["runs"][0] == 3
    assert experiments.read_study(folder)["rows"]["seed"].n_unique() == 3 * 60


def played(name, settings, folder, workers=1):
    return tables_of(load_study(name, settings).matches(folder), workers)


def test_the_same_settings_give_the_same_rows_on_any_workers_and_another_seed_does_not(folder_of, tmp_path):
    first = experiments.read_study(folder_of("negotiation"))
    again = played("negotiation", folder_of("negotiation") / "settings.toml", tmp_path / "a", workers=2)
    for name in ("rows", "rounds", "proposals"):
        assert_frame_equal(first[name], again[name])
    assert not first["rows"].equals(played("negotiation", SMALL["negotiation"] | {"seed": 1}, tmp_path / "b")["rows"])


def test_a_stopped_study_resumes_from_its_finished_parts(tmp_path, monkeypatch):
    play_part = driver._play_part
    calls = []

    def stops_once(*job):
        calls.append(job)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return play_part(*job)

    monkeypatch.setattr(driver, "_play_part", stops_once)
    with pytest.raises(KeyboardInterrupt):
        experiments.run_study("ladder", tmp_path, DUEL)
    min(tmp_path.glob("rows.parts/*/rows.parquet")).write_bytes(b"PAR1")  # a power failure
    experiments.run_study("ladder", tmp_path, DUEL)
    assert len(calls) == 4 + 2
    assert not (tmp_path / "rows.parts").exists()
    assert_frame_equal(experiments.read_study(tmp_path)["rows"], played("ladder", DUEL, tmp_path / "whole")["rows"])


def test_a_users_bot_joins_a_ladder_and_its_name_stays_text(renegade, tmp_path, browser):
    name = "<b>$x^$&amp;.py:Bot"
    (tmp_path / name.partition(":")[0]).write_text(
        "class Bot:\n    def act(self, turn):\n        return turn.legal_moves[0]\n"
    )
    (tmp_path / "mine.toml").write_bytes(
        b'\xef\xbb\xbfGame = "million"\r\nagents = ["random"]\r\ngames = 2\r\nresamples = 20\r\n'
    )
    code, output, _ = renegade(f"study ladder --settings mine.toml --agent '{name}' --seed 3 --out here")
    assert code == 0
    assert output.split()[-1] == "here/report.html"
    page = browser.new_page()
    page.goto((tmp_path / "here" / "report.html").as_uri())
    assert name in page.inner_text(".summary")
    assert f"{name} is your own agent." in page.inner_text("#agents")
    assert page.locator("b").count() == 0
    page.close()

    # The report can be made again without the bot, and nothing else may overwrite the rows.
    report = (tmp_path / "here" / "report.html").read_bytes()
    (tmp_path / name.partition(":")[0]).unlink()
    (tmp_path / "here" / "report.html").unlink()
    assert renegade("study ladder --out here --redraw")[0] == 0
    assert "other settings" in renegade("study ladder --settings mine.toml --agent heuristic --out here")[2]
    assert "differ in study" in renegade("study roles --out here")[2]
    assert (tmp_path / "here" / "report.html").read_bytes() == report


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("survivl", "", "Did you mean 'survival'"),
        ("survival", "gmaes = 5", "Did you mean 'games'"),
        ("survival", "[quick]\ngmaes = 5", "Did you mean 'games'"),
        ("survival", "games = 0", "games must be a whole number"),
        ("survival", 'agents = "heuristic"', "agents must be a list"),
        ("survival", 'agents = ["heuristic:lurkr"]', "Did you mean 'heuristic:lurker'"),
        ("survival", 'slow_agents = ["Heuristic"]', "listed twice"),
        ("survival", "players = [4]", "one of the values of players"),
        ("survival", "players = [3, 5]", "from 4 to 8"),
        ("survival", 'slow_tables = []\n[options]\nedition = "walking_dead"\nwalkers = true', "cannot use walkers"),
        ("survival", "[options]\nplayers = 6", "a setting of the study"),
        ("survival", 'study = "roles"\ntable = "random"', "settings of the study 'roles'"),
        ("roles", "[variants]\nx = { bonty = 1 }", "Did you mean 'bounty'"),
        ("roles", '[variants]\nx = { base = "clasic" }', "Did you mean 'classic'"),
        ("deduction", 'agents = ["random"]', "has no beliefs"),
        ("negotiation", "lie_rates = [2]", "from 0 to 1"),
        ("ladder", 'agents = ["random"]', "at least two"),
        ("survival-reward", "training_seeds = [1, 2]", "at least 3"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(renegade, tmp_path, name, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    code, _, error = renegade(f"study {name} --settings mine.toml --out here")
    assert code == 2
    assert cause in error
    assert not (tmp_path / "here").exists()


def test_the_printed_settings_can_be_passed_back(renegade, tmp_path):
    (tmp_path / "mine.toml").write_text(renegade("study roles --print-settings")[1])
    assert load_study("roles", tmp_path / "mine.toml") == load_study("roles")


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="no study wrote it"):
        experiments.run_study("ladder", tmp_path, DUEL)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_command_loads_no_plotting_or_learning_library_until_it_needs_one():
    program = "import sys, experiments.cli; print({'torch', 'matplotlib', 'scipy.stats'} & set(sys.modules))"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert loaded.strip() == "set()"
