"""Adding one game to a record file."""

import dataclasses
from pathlib import Path

from tabletop.inputs.files import replacing
from tabletop.inputs.json_numbers import to_json
from tabletop.inputs.outputs import check_kind, claimed
from tabletop.play.game_records import MAX_GAMES, RECORD, GameRecord
from tabletop.play.record_header import DefaultRules, Header
from tabletop.play.record_reader import open_record, read_outline


def add_to_record(path: Path, record: GameRecord, default_rules: DefaultRules) -> int:
    """Save a game after those that a file has already, and give its number there.

    All of a file's games share their rules and their policies. Where this game cannot join them, or the file is
    damaged, the game starts a new file, and the old one is kept beside it.
    """
    with claimed(path, RECORD, announce=False):
        try:
            outline = read_outline(path, default_rules) if check_kind(path, RECORD) else None
        except ValueError:
            outline = None
        if outline is None or not _can_join(record, outline.header):
            record.save(path)
            return record.number

        number = outline.last_game + 1
        changes = {"games": outline.header.games + 1, "policies": outline.header.policies | dict(record.policies)}
        with (
            replacing(path) as scratch,
            open_record(path) as old,
            scratch.open("w", encoding="utf-8", newline="") as new,
        ):
            new.write(to_json(outline.first_line.fields | changes) + "\n")
            for line_number, line in enumerate(old, start=1):
                if line_number > outline.first_line.number:
                    new.write(line.rstrip("\n") + "\n")  # an editor may have left the last line open
            new.write(dataclasses.replace(record, number=number).lines(outline.header.checksum_options))
        return number


def _can_join(record: GameRecord, header: Header) -> bool:
    has_same_rules = header.rules.env_id == record.rules.env_id and header.rules.options == record.rules.options
    has_same_policies = all(header.policies.get(name, hash_) == hash_ for name, hash_ in record.policies.items())
    return has_same_rules and has_same_policies and not header.rules_have_changed and header.games < MAX_GAMES
