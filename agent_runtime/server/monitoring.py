"""Logs as JSON lines, and Prometheus metrics."""

import asyncio
import logging
import time
import warnings
from collections.abc import Iterator
from http import HTTPMethod
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pythonjsonlogger.json import JsonFormatter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent_runtime.server.host import Host
from latent_store.jobs import JobState

_EVERY_STEP = ("/act", "/move")

log = logging.getLogger(__name__)


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True)
    )
    # At shutdown, uvicorn says in one line how many slow requests it cancelled, and then traces each.
    handler.addFilter(lambda record: not (record.exc_info and record.exc_info[0] is asyncio.CancelledError))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # FastAPI silences this itself, but with `catch_warnings`, which another thread can undo.
    warnings.filterwarnings("ignore", message="The 'alias' attribute")
    for package in ("agent_runtime", "latent_store"):
        logging.getLogger(package).setLevel(level.upper())


class _HostGauges(Collector):
    def __init__(self, host: Host) -> None:
        self._host = host

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._host.bank.read() as transaction:
            counts = transaction.jobs.counts()
        jobs = GaugeMetricFamily("agent_runtime_jobs", "Jobs in the bank.", labels=["state"])
        for state in get_args(JobState):
            jobs.add_metric([state], counts.get(state, 0))
        yield jobs
        yield GaugeMetricFamily("agent_runtime_sessions", "Open acting sessions.", len(self._host.sessions))


def registry_for(host: Host) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_HostGauges(host))
    return registry


class Observer:
    """Counts, times and logs requests. It never logs a query, which may hold the token."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._requests = Counter(
            "agent_runtime_requests", "Answered requests.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "agent_runtime_request_seconds", "Time to answer.", ["method", "route"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = time.perf_counter()
        status = 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noted)
        finally:
            self._note(scope, status, time.perf_counter() - began)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        # Labels come from fixed sets, or a caller could grow them without end.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        is_routine = status < 400 and (method == "GET" or route.endswith(_EVERY_STEP))
        facts = {"method": method, "path": scope["path"], "status": status, "ms": round(seconds * 1000, 1)}
        log.log(logging.DEBUG if is_routine else logging.INFO, "Request.", extra=facts)
