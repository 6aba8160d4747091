import pytest

from tabletop.testing import playthrough
from tests.playthroughs import OUR_GAMES, playthrough_file, variants_of

VARIANTS = [variant for game in OUR_GAMES for variant in variants_of(game)]


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: f"{variant.game}-{variant.name}")
def test_playthrough_is_unchanged(variant):
    assert playthrough(variant) == playthrough_file(variant).read_text(encoding="utf-8")
