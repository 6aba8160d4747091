import pytest
import typer

from tools import features

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(features, "_SECONDS_OF_REPEATS", 1e-9)


@pytest.mark.parametrize("feature", features.FEATURES, ids=lambda feature: feature.name)
def test_each_feature_is_measured(feature):
    quick = feature._replace(large=feature.small)
    row = features.measure(quick, "million", seed=1, commands=feature.name == "positions")
    cells = dict(zip(features._HEADINGS, row, strict=True))
    assert cells["gap"].endswith("x")
    assert bool(cells["command, large"]) == (feature.name == "positions")


def test_an_unknown_feature_is_refused():
    with pytest.raises(typer.BadParameter, match="No feature matches 'chess'"):
        features.main(pattern="chess")
