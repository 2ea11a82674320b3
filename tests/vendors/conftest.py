import pytest
from vendor_emulators import IqmProcess
from without_network import no_network


@pytest.fixture(scope="module", autouse=True)
def offline():
    """An SDK may swallow the error, so each attempt also fails the module's tests at their end."""
    with no_network() as attempts:
        yield attempts
    assert not attempts


@pytest.fixture(scope="session")
def iqm():
    """IQM's client, in its own environment."""
    with IqmProcess.started() as process:
        yield process
