"""These run under `make test-minestudio`."""

from importlib.util import find_spec
from types import SimpleNamespace

import pytest

collect_ignore_glob = [] if find_spec("minestudio") else ["test_*.py"]


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    import minestudio_toys

    folder = tmp_path_factory.mktemp("checkpoints")
    policies = {
        name: minestudio_toys.saved(getattr(minestudio_toys, name), folder / name)
        for name in ("steve", "groot")
    }
    return SimpleNamespace(folder=folder, **policies)
