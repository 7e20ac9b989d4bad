import inspect

import pytest

from agent_runtime import Runtime
from agent_runtime.requests import commands

REQUESTS = {
    Runtime.tune: commands.TuneRequest,
    Runtime.evaluate: commands.EvalRequest,
    Runtime.collect: commands.CollectRequest,
    Runtime.compare: commands.CompareRequest,
    Runtime.plan: commands.PlanGoalRequest,
    Runtime.run: commands.RunRequest,
    Runtime.improve: commands.ImproveRequest,
}


@pytest.mark.parametrize("method", REQUESTS, ids=lambda method: method.__name__)
def test_a_method_takes_the_fields_of_its_request_with_their_defaults(method):
    _, *parameters = inspect.signature(method).parameters.values()
    fields = REQUESTS[method].model_fields
    assert {parameter.name for parameter in parameters} == set(fields) - {"idle"}  # Only a host has a queue.
    for parameter in parameters:
        field = fields[parameter.name]
        if field.is_required():
            assert parameter.default is inspect.Parameter.empty
        else:
            assert parameter.default == field.default or (parameter.default, field.default) == ((), "")
