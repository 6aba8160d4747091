import pytest

from tests.experiments.serve.servers import running


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    """A server with the usual agents, which tests share. They must not stop it."""
    with running(tmp_path_factory.mktemp("data"), agents=[], public_urls=["https://Play.example.org:443/"]) as client:
        yield client
