"""Workers are kept between calls only while new ones would be the same."""

import importlib
import os
import sys

import pytest

from experiments.workers import Workers

pytestmark = pytest.mark.slow


def on_workers(function, *arguments):
    return set(Workers(2).map(function, [arguments] * 6))


def test_workers_are_kept_while_nothing_changes():
    process_ids = set()
    for _ in range(4):
        process_ids |= on_workers(os.getpid)
    assert len(process_ids) <= 2


def test_workers_follow_the_environment(monkeypatch):
    for value in ("one", "two"):
        monkeypatch.setenv("A_SERVERS_ADDRESS", value)
        assert on_workers(os.getenv, "A_SERVERS_ADDRESS") == {value}
    monkeypatch.delenv("A_SERVERS_ADDRESS")
    assert on_workers(os.getenv, "A_SERVERS_ADDRESS") == {None}


def test_workers_follow_the_import_path_the_folder_and_an_edited_helper(tmp_path, monkeypatch):
    def helpers_answer():
        return importlib.import_module("a_bots_helper").ANSWER

    for name in ("first", "second", "third"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a_bots_helper.py").write_text(f"ANSWER = {name!r}")
    monkeypatch.setattr(sys, "path", ["", *sys.path])  # as in a notebook
    monkeypatch.chdir(tmp_path / "first")
    assert on_workers(helpers_answer) == {"first"}
    monkeypatch.chdir(tmp_path / "second")
    assert on_workers(helpers_answer) == {"second"}
    monkeypatch.syspath_prepend(tmp_path / "third")
    assert on_workers(helpers_answer) == {"third"}
    (tmp_path / "third" / "a_bots_helper.py").write_text("ANSWER = 'edited'")
    assert on_workers(helpers_answer) == {"edited"}
