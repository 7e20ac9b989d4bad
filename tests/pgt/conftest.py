import numpy as np
import pytest

from agent_runtime.contracts import Episode


@pytest.fixture
def make_episode():
    def make(seed=0, score=0.0, features=None, actions=None):
        actions = np.zeros(1, int) if actions is None else actions
        return Episode(seed, score, actions, np.zeros(len(actions)), {}, False, None, lambda: features)

    return make
