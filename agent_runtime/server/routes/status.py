"""The host's health, metrics and plugins."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from agent_runtime.api import replies
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.server.host import TheHost

SECONDS_TO_LIST_PLUGINS = 60
open_router = APIRouter(tags=["status"])
router = APIRouter(tags=["status"])
_listing = threading.Lock()


@open_router.head("/healthz", include_in_schema=False)
@open_router.get("/healthz")
async def get_health() -> dict[str, str]:
    """The one route that needs no token."""
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/worlds", response_model=list[replies.World])
def list_worlds(host: TheHost) -> Any:
    worlds = []
    for name in host.runtime.catalog.names("world"):
        with suppress(AgentRuntimeError):  # /api/plugins says why.
            world = host.runtime.catalog.world(name)
            facts: dict[str, Any] = {
                "events": [*world.events, "reward"],
                "plans": world.recipes() is not None,
            }
            backbones = [*filter(None, [world.default_backbone]), *host.runtime.config.backbones]
            facts |= {"unavailable": world.unavailable_reason(), "backbones": [*dict.fromkeys(backbones)]}
            facts["repeatable"] = world.repeatable
            worlds.append({"name": name, "default": name == host.runtime.config.world} | facts)
    return worlds


@router.get("/api/plugins", response_model=list[replies.Plugin])
def list_plugins(host: TheHost) -> Any:
    """As the next job would find them. They are loaded in a new process, so this takes seconds."""
    config = host.runtime.config.source
    command = [sys.executable, "-P", "-m", "agent_runtime"]
    command += [*(["--config", config] if config else []), "plugins", "--json"]
    if not _listing.acquire(blocking=False):
        raise HTTPException(429, "The plugins are being listed for another request. Try again in a moment.")
    try:
        variables = os.environ | {"AGENT_RUNTIME_BANK": host.bank.location}
        listed = subprocess.run(
            command, env=variables, capture_output=True, timeout=SECONDS_TO_LIST_PLUGINS, check=True
        )
        return json.loads(listed.stdout)
    except (subprocess.SubprocessError, ValueError):
        raise HTTPException(424, "A plugin hung or died as it loaded. Run `agent-runtime plugins`.") from None
    finally:
        _listing.release()
