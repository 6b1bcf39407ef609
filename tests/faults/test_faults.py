import pytest

from tests.faults.harness import FAULTS, SHORT, harness


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with harness(tmp_path_factory.mktemp("faults"), SHORT) as running:
        yield running


@pytest.mark.parametrize("fault", FAULTS)
def test_every_answer_stands_exactly_once_when_we(running, fault):
    running.survive(fault)
