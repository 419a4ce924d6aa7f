import os
import signal
from contextlib import closing

import pytest
from hypothesis import HealthCheck, Phase, settings

# A shell starts a background job with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests start hundreds of processes, and with this set, each would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "ci",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("ci"), derandomize=False, max_examples=10_000)
settings.register_profile("blunt", settings.get_profile("ci"), phases=[Phase.explicit, Phase.generate])
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "ci"))


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server or the disk."""
    return (yield) + 1


@pytest.fixture(scope="session")
def postgres():
    from servers import Postgres

    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def shared_store(request, tmp_path):
    """An empty store for a fleet."""
    return request.getfixturevalue("postgres").database() if request.param == "postgres" else str(tmp_path / "fleet.db")


@pytest.fixture
def server(tmp_path):
    """`conation serve`, not yet started."""
    from pages import Server

    yield (server := Server(tmp_path))
    server.stop()
