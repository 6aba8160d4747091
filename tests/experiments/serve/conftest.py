import random

import pytest

from experiments.serve import dealing
from tests.experiments.serve.servers import running


@pytest.fixture(autouse=True)
def seeded_deals(monkeypatch):
    monkeypatch.setattr(dealing, "rng", random.Random(0))


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    """A server with the usual agents, which tests share. They must not stop it."""
    with running(tmp_path_factory.mktemp("data"), agents=[], public_urls=["https://Play.example.org:443/"]) as client:
        yield client
