from hinge import Hinge

from agent_runtime.testing import check_optimizer


def test_it_conforms():
    check_optimizer(Hinge)
