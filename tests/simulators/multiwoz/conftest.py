import pytest

from dialrl.simulators.multiwoz.simulator import MultiWOZ
from dialrl.simulators.multiwoz.source import DOMAINS
from tests.simulators.multiwoz import town


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return town.write(tmp_path_factory.mktemp("multiwoz") / "town")


@pytest.fixture(scope="session")
def simulator(folder):
    return MultiWOZ.build(DOMAINS.load(str(folder)), noise=0.0)
