"""All that a running host holds, and the way that routes get at it."""

from typing import Annotated

from fastapi import Depends, Request

from agent_runtime.agent import Agent
from agent_runtime.feedback.live_play import LivePlay
from agent_runtime.planning.script_agent import ScriptAgent
from agent_runtime.runtime import Runtime
from agent_runtime.server.sessions import Sessions
from agent_runtime.server.supervisor import Supervisor

MAX_PLAYS = 16


class Host:
    """The runtime, the job queue and the open sessions. The runtime must have been opened as `remote`."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.bank = runtime.bank
        self.settings = runtime.config.server
        self.supervisor = Supervisor(runtime.bank, runtime.config, runtime.workers)
        idle_seconds = self.settings.session_idle_seconds
        self.sessions: Sessions[Agent | ScriptAgent] = Sessions(
            "session", self.settings.sessions, idle_seconds
        )
        self.plays: Sessions[LivePlay] = Sessions("play", MAX_PLAYS, idle_seconds, LivePlay.close)

    def expire_idle(self, idle_seconds: float | None = None) -> None:
        self.sessions.expire(idle_seconds)
        self.plays.expire(idle_seconds)


async def _host_of(request: Request) -> Host:
    return request.app.state.host


TheHost = Annotated[Host, Depends(_host_of)]
