"""Sessions, in which a simulator elsewhere sends observations and gets actions."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic_core import to_jsonable_python

from agent_runtime.agent import Agent
from agent_runtime.api import bodies, observations, replies
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script_agent import ScriptAgent
from agent_runtime.server.host import Host, TheHost

router = APIRouter(prefix="/api/sessions", tags=["acting"])
_AS_JSON = {
    "type": "object",
    "properties": {
        "observation": {"type": ["array", "object", "number"]},
        "info": {"type": ["object", "null"], "description": "The game's, for a script or a prompt."},
    },
    "required": ["observation"],
}
_OBSERVATION = {
    "required": True,
    "content": {
        "application/json": {"schema": _AS_JSON},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    },
}
Info = Annotated[
    str | None, Header(alias=observations.INFO_HEADER, description="The game's info as JSON, beside a file.")
]


@router.post("", response_model=replies.Session, response_model_exclude_none=True, status_code=201)
def open_session(host: TheHost, session: bodies.NewSession) -> Any:
    """It keeps the versions that are active now, or the one named, for its whole life."""
    wish = session.model_dump(exclude={"seed"})
    if session.script is not None:
        wish["script"] = host.runtime.scripts.from_network(session.script)
    agent: Agent | ScriptAgent = host.runtime.agent(**wish)
    agent.reset(session.seed)
    named = (
        vars(agent.skill)
        if isinstance(agent, Agent)
        else {"script": agent.script, "backbone": agent.backbone}
    )
    return named | {"id": host.sessions.open(agent)}


@router.post(
    "/{session}/act",
    response_model=replies.Action,
    response_model_exclude_unset=True,
    openapi_extra={"requestBody": _OBSERVATION},
)
async def act(host: TheHost, session: str, request: Request, info: Info = None) -> Any:
    """Send a `.npy` file's bytes, a `.npz` file's for a dictionary or, more slowly, JSON. It may be a batch.

    In JSON, whole numbers from 0 to 255 are taken as uint8, and all else as float32.
    """
    return await run_in_threadpool(_act, host, session, await request.body(), info)


@router.post("/{session}/end", response_model=Outcome, openapi_extra={"requestBody": _OBSERVATION})
async def end_episode(
    host: TheHost, session: str, request: Request, info: Info = None, terminated: bool = False
) -> Any:
    """Give a script's session the game's last step, and learn how the episode went."""
    return await run_in_threadpool(_end, host, session, await request.body(), info, terminated)


@router.post("/{session}/reset", status_code=204)
def reset_session(host: TheHost, session: str, restart: bodies.Reset | None = None) -> None:
    """Forget the episode so far."""
    restart = restart or bodies.Reset()
    with host.sessions.using(session) as agent:
        if isinstance(agent, Agent):
            agent.reset(restart.seed, rows=restart.rows)
        elif restart.rows is None:
            agent.reset(restart.seed)
        else:
            raise AgentRuntimeError("A script's session plays one game, and so takes no `rows`.")


@router.delete("/{session}", status_code=204)
def close_session(host: TheHost, session: str) -> None:
    host.sessions.close(session)


def _act(host: Host, session: str, body: bytes, info: str | None) -> Any:
    with host.sessions.using(session) as agent:
        observation = observations.decode(body)
        if isinstance(agent, Agent):
            reply = {"action": agent.act(observation)}
        else:
            action = agent.act(observation, _info(body, info))
            reply = {"action": action, "doing": agent.doing, "outcome": agent.outcome}
    return to_jsonable_python(reply, fallback=lambda array: array.tolist())


def _end(host: Host, session: str, body: bytes, info: str | None, terminated: bool) -> Outcome:
    with host.sessions.using(session) as agent:
        if isinstance(agent, Agent):
            raise AgentRuntimeError("Only the session of a script or a prompt has an outcome.")
        return agent.end(observations.decode(body), _info(body, info), terminated=terminated)


def _info(body: bytes, header: str | None) -> dict[str, Any] | None:
    try:
        return observations.decode_info(body, header)
    except AgentRuntimeError as error:
        raise HTTPException(422, str(error)) from error
