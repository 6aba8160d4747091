import json
import re

import pytest

import experiments
from agents.games import rules_of
from tests import ROOT
from tests.processes import generate_study
from tools.doc_tables import filled

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LOCAL_LINK = re.compile(r"\]\((?!http)(?P<file>[^)#]*)#?(?P<anchor>[^)]*)\)")
GAME_OUTLINE = "How Rules Rulings Options Actions Observations Positions Tallies Heuristic Measured Versions"
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def samples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    """What a link may have after its #, as GitHub makes it from each heading."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_page
def test_generated_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert filled(text) == text, "run `make docs`"


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda page: page.name)
@pytest.mark.slow
def test_code_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "people.md":  # its sample reads a study's export
        generate_study(tmp_path / "games.jsonl")
    variables = {"__name__": "sample"}
    for sample in samples(page):
        if page.name == "tutorial.md":  # it is one program, which begins with its sizes
            exec(re.sub(r"(STEPS|GAMES) = [\d_]+", r"\1 = 100", sample), variables)
        else:
            exec(sample, {"__name__": "sample"})


def test_the_tutorial_and_its_notebook_have_the_same_code():
    cells = json.loads((ROOT / "notebooks/tutorial.ipynb").read_bytes())["cells"]
    code = ["".join(cell["source"]) + "\n" for cell in cells if cell["cell_type"] == "code"]
    assert code == samples(ROOT / "docs/tutorial.md")


@every_page
def test_no_generated_text_is_in_the_middle_of_a_line(page):
    assert not re.search(r"^.+<!-- generated:", page.read_text(encoding="utf-8"), re.MULTILINE)


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in LOCAL_LINK.findall(page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in anchors(target)


def test_the_sample_bot_plays(tmp_path):
    (tmp_path / "my_bot.py").write_text(samples(ROOT / "docs/agents.md")[0])
    rows = experiments.match("bang", seats={"renegade": f"{tmp_path / 'my_bot.py'}:Lurker"}, games=50)
    assert rows.filter(role="renegade")["damage_to_outlaw"].sum() > 0


@pytest.mark.parametrize("game", ["bang", "million"])
def test_both_games_pages_have_one_outline(game):
    text = (ROOT / "docs" / f"{game}.md").read_text(encoding="utf-8")
    base_game = text.partition("\n## The Walking Dead")[0]
    assert re.findall(r"^## (\w+)", base_game, re.MULTILINE) == GAME_OUTLINE.split()
    assert rules_of(game).options.keys() <= set(re.findall(r"`(\w+)[`=]", text))
