"""The tests that every game must pass. Install this package, and then run `pytest` in its folder."""

import pytest

from tabletop.testing import Contract, Variant


@pytest.fixture
def variant():
    return Variant("kuhn")


class TestKuhn(Contract):
    pass
