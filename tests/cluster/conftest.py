import pytest

from tests.cluster.servers import Postgres, address, scratch, web_server


@pytest.fixture(scope="session")
def primary():
    with scratch() as directory, Postgres(directory / "primary") as server:
        yield server


@pytest.fixture(scope="session")
def standby(primary):
    with Postgres(primary.directory.with_name("standby"), primary) as server:
        yield server


@pytest.fixture(scope="session")
def web(primary, standby, tmp_path_factory):
    """Both addresses name both servers, each with the wrong one first."""
    url, replica = address(standby.port, primary.port), address(primary.port, standby.port)
    with web_server(tmp_path_factory.mktemp("web"), url, ZHANGFANG_REPLICA_URL=replica) as site:
        yield site
