"""Puts the routes, the page and the guards together."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from agent_runtime.api import replies
from agent_runtime.contracts import AgentRuntimeError, UnknownNameError
from agent_runtime.contracts.settings import MAX_PROBLEMS_LISTED, describe_problem
from agent_runtime.server import monitoring
from agent_runtime.server.guard import Access, Guard
from agent_runtime.server.host import Host
from agent_runtime.server.routes import (
    acting,
    bank,
    episodes,
    jobs,
    labels,
    playing,
    scripts,
    skills,
    status,
    tasks,
    trials,
)
from latent_store import BankError, ConflictError, MissingError

STATIC = Path(__file__).with_name("static")
SECONDS_BETWEEN_EXPIRIES = 5


def create_app(host: Host, access: Access) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        expiring = asyncio.create_task(_expire_forever(host))
        yield
        expiring.cancel()

    app = FastAPIOffline(
        title="agent-runtime",
        version=version("agent-runtime"),
        description="[Back to the page](/). Lists come a page at a time. While there is more, a `Link` "
        "header gives the next URL.",
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.host = host
    app.state.metrics = monitoring.registry_for(host)
    # The guard checks the token. This only tells the API's documentation of it.
    bearer = Depends(HTTPBearer(auto_error=False))
    problem: dict[int | str, Any] = {
        "4XX": {"model": replies.Problem, "description": "The cause and the fix."}
    }
    app.include_router(status.open_router)
    for subject in (tasks, skills, bank, jobs, scripts, episodes, labels, trials, acting, playing, status):
        app.include_router(subject.router, dependencies=[bearer], responses=problem)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    for kind in (AgentRuntimeError, BankError, RequestValidationError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, access=access)
    app.add_middleware(monitoring.Observer, registry=app.state.metrics)
    return app


async def _expire_forever(host: Host) -> None:
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_EXPIRIES)
        await asyncio.to_thread(host.expire_idle)


async def _explain(_: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        detail = " ".join(map(_problem, error.errors()[:MAX_PROBLEMS_LISTED]))
    # As ASCII, since a message may quote text that UTF-8 cannot encode.
    return Response(json.dumps({"detail": detail}), _status_of(error), media_type="application/json")


def _status_of(error: Exception) -> int:
    if isinstance(error, MissingError) or (isinstance(error, UnknownNameError) and error.kind == "task"):
        return 404
    if isinstance(error, ConflictError):
        return 409
    return 503 if isinstance(error, BankError | OSError) else 422


def _problem(problem: Any) -> str:
    if problem["type"] == "json_invalid":
        return f"The body is not JSON: {problem['ctx']['error']} at character {problem['loc'][-1]}."
    if problem["type"] == "union_tag_not_found":
        return f"{problem['ctx']['discriminator']} is missing."
    if isinstance(problem.get("input"), bytes):
        return "The body must be JSON, sent with `Content-Type: application/json`."
    return describe_problem(BaseModel, problem | {"loc": problem["loc"][1:] or problem["loc"]})
