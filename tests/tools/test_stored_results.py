import pytest

from tools import stored_results


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bans.csv").write_text(
        "ban,stage,difference,low,high,verdict\n"
        "quiet,before,-0.127,-0.146,-0.107,holds\n"
        "quiet,after,0.006,-0.003,0.014,not shown\n"
    )
    return tmp_path


BEFORE = "\N{MINUS SIGN}12.7 (\N{MINUS SIGN}14.6 to \N{MINUS SIGN}10.7)"
AFTER = "+0.6 (\N{MINUS SIGN}0.3 to +1.4), not significant"


def test_a_table_has_a_column_for_each_level(folder):
    table = stored_results.table(folder, "bans", down=["ban"], across="stage")
    assert table.headings == ["ban", "before", "after"]
    assert table.rows == [["quiet", BEFORE, AFTER]]


def test_a_heading_gives_one_column_of_estimates(folder):
    table = stored_results.table(folder, "bans", down=["stage"], heading="cost")
    assert table.headings == ["stage", "cost"]
    assert table.rows == [["before", BEFORE], ["after", AFTER]]


def test_without_row_names_a_table_has_one_row(folder):
    table = stored_results.table(folder, "bans", across="stage")
    assert table == (["before", "after"], [[BEFORE, AFTER]])


def test_rename_replaces_whole_headings_and_cells(folder):
    rename = {"ban": "constraint", "quiet": "silent", "after": "trained", "significant": "part of a cell"}
    table = stored_results.table(folder, "bans", down=["ban"], across="stage", rename=rename)
    assert table == (["constraint", "before", "trained"], [["silent", BEFORE, AFTER]])


def test_columns_from_another_file_are_matched_by_row_name(folder):
    (folder / "counts.csv").write_text("stage,games\nafter,2000\nbefore,10\n")
    beside = [{"name": "counts", "more": ["games"]}]
    table = stored_results.table(folder, "bans", down=["stage"], heading="cost", beside=beside)
    assert table == (["stage", "cost", "games"], [["before", BEFORE, "10"], ["after", AFTER, "2,000"]])


def test_a_star_stacks_the_file_of_every_study(folder):
    for study, games in {"roles": 5, "balance": 7}.items():
        (folder / study).mkdir()
        (folder / study / "about.csv").write_text(f"games\n{games}\n")
    table = stored_results.table(folder, "*/about", down=["study"], more=["games"])
    assert table.rows == [["balance", "7"], ["roles", "5"]]


def test_selecting_no_rows_is_an_error(folder):
    with pytest.raises(ValueError, match="no rows"):
        stored_results.table(folder, "bans", where={"ban": "loud"})


def test_two_rows_for_one_cell_are_an_error(folder):
    with pytest.raises(ValueError, match="several rows"):
        stored_results.table(folder, "bans", down=["ban"], heading="cost")
