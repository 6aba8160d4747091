"""The stored playthroughs of our games, which show that no rule and no encoding has changed.

`python -m tests.playthroughs` writes them again, after a deliberate change of either.
"""

from tabletop.testing import playthrough
from tests import ROOT
from tests.bang_env import test_contract as bang
from tests.million_env import test_contract as million

_VARIANTS = {"bang": bang.VARIANTS + bang.FIRST_VERSION, "million": million.VARIANTS}
_FOLDERS = {"bang": ROOT / "tests/bang_env/playthroughs", "million": ROOT / "tests/million_env/playthroughs"}
OUR_GAMES = list(_VARIANTS)


def variants_of(game):
    return _VARIANTS[game]


def playthrough_file(variant):
    rules = variant.rules()
    return _FOLDERS[rules.name] / rules.env_id / f"{variant.name}.txt"


def is_unchanged(variant):
    return playthrough(variant) == playthrough_file(variant).read_text(encoding="utf-8")


if __name__ == "__main__":
    for game in OUR_GAMES:
        for variant in variants_of(game):
            playthrough_file(variant).parent.mkdir(exist_ok=True)
            playthrough_file(variant).write_text(playthrough(variant), encoding="utf-8")
