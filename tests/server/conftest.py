import pytest

from hosts import TOY_CONFIG, RunningHost
from toys import WALK


@pytest.fixture
def start_host(tmp_path):
    """Starts a host of the test's own on the line world, with the task `walk` added."""
    started = []

    def start(server=None, plugins=(), plugin_files=(), **config):
        config["plugins"] = list(plugin_files)
        host = RunningHost(tmp_path, TOY_CONFIG | {"server": server or {}} | config, ["toys", *plugins])
        started.append(host)
        host.client.add_task(WALK)
        return host

    yield start
    for host in started:
        host.__exit__()
