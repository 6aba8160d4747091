"""The words that a report displays for the names and values that a study stores.

Users' programs read the stored tables, so those never change. They are translated only for the page and the figures.
"""

import polars as pl

from tabletop.core.ruleset import Json

BANG_RULES = (
    "In BANG!, every role but the Sheriff's is secret. The Sheriff and his Deputies, together called the law, must "
    "eliminate the Outlaws and the Renegade. The Outlaws must eliminate the Sheriff. The Renegade must be the last "
    "player alive, so he has to beat the Sheriff in a final duel after everyone else is out."
)
MILLION_RULES = (
    "In each round of Millions of Dollars, the players secretly choose roles for a heist. Players who stay in the "
    "heist with the same role are knocked out of that round, and the survivors share the loot. Before the heist, "
    "players may claim any role, and may pay each other to leave. Money is counted in millions."
)

_HEADINGS = {
    "value": "estimate",
    "first": "estimate",
    "second": "compared with",
    "low": "95% interval",
    "p_holm": "p (Holm)",
    "least": "lowest population",
    "most": "highest population",
    "ban": "constraint",
    "rival": "other agent",
    "place": "seats after the Sheriff",
    "lap": "Sheriff's turn",
    "lead": "law's lead in life",
    "chance": "share by chance",
    "stated": "mean stated probability",
    "size": "probabilities in the bin",
    "killer": "eliminated by",
    "verdict": "significance",
}

# These go by column, so that a user's variant or agent keeps its name even if it is one of these phrases.
_VALUES = {
    "verdict": {
        "holds": "significant",
        "one run": "significant for this agent",
        "in each run, but varies": "significant in each population, but its size varies",
        "not shown": "not significant",
        "runs disagree": "the populations disagree",
    },
    "stage": {"as it is": "without further training", "trained": "after further training"},
    "ban": {"no ban": "no constraint"},
    "renegade": {"no ban": "no constraint"},
    "measure": {
        "survives the opening": "survives the early game",
        "survives early": "survives the early game",
        "reaches the last two": "reaches the final duel",
        "leaves": "leaves the heist",
        "ends at the target": "cash target is reached",
        "cash gained a round": "cash gained per round",
        "money received in deals a round": "money received in deals per round",
    },
}


def displayed_heading(column: str) -> str:
    """The heading that a report displays for a stored column."""
    return _HEADINGS.get(column, column.replace("_", " "))


def displayed_value(column: str, value: str) -> str:
    """The words that a report displays for a stored value of this column."""
    return _VALUES.get(column, {}).get(value, value)


def displayed_row(row: Json) -> Json:
    """The row with its stored values translated for display."""
    return {
        column: displayed_value(column, value) if isinstance(value, str) else value for column, value in row.items()
    }


def displayed_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its stored values translated for display. An enum keeps its order."""
    for column, words in _VALUES.items():
        dtype = frame.schema.get(column)
        if isinstance(dtype, pl.Enum):
            categories = dict.fromkeys(words.get(value, value) for value in dtype.categories)
            translated = pl.col(column).cast(pl.String).replace(words)
            frame = frame.with_columns(translated.cast(pl.Enum(list(categories))))
        elif dtype == pl.String:
            frame = frame.with_columns(pl.col(column).replace(words))
    return frame
