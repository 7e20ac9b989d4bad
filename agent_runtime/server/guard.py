"""What every request must pass before a route sees it: its host, its origin, its token and its size."""

import hashlib
import hmac
import ipaddress
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_MEGABYTES = 8
MAX_UPLOAD_MEGABYTES = 256
_LOG_IN_AGAIN = (
    "You are not logged in to agent-runtime. Open the URL that `agent-runtime serve` printed when it "
    "started, which holds its token."
)
_POLICY = "default-src 'self'; img-src 'self' data:; media-src 'self' blob:; frame-ancestors 'none'"
_DOCS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


@dataclass(frozen=True)
class Access:
    """Who may call the host, and by what names."""

    token: str
    port: int
    host_names: Collection[str]
    any_address: bool
    """Whether any IP address may be the Host. Rebinding a name needs a name."""

    @property
    def cookie_name(self) -> str:
        """Browsers share cookies between ports, and two hosts must not log each other out."""
        return f"agent_runtime_{self.port}"

    @property
    def cookie(self) -> str:
        return hmac.new(self.token.encode(), b"cookie", hashlib.sha256).hexdigest()

    def knows(self, host: str) -> bool:
        name = host.lower() if host.endswith("]") or ":" not in host else host.lower().rpartition(":")[0]
        name = name.removeprefix("[").removesuffix("]")
        with suppress(ValueError):
            if self.any_address and ipaddress.ip_address(name):
                return True
        return name in self.host_names


class Guard:
    """Middleware that checks a request before any route sees it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "private, no-cache")
            await send(message)

        megabytes = MAX_UPLOAD_MEGABYTES if scope["path"].endswith("/file") else MAX_MEGABYTES
        answer = self._answer_at_the_door(Request(scope), megabytes)
        await (answer or self._app)(scope, _limited(receive, megabytes), send_guarded)

    def _answer_at_the_door(self, request: Request, megabytes: int) -> Response | None:
        access = self._access
        path = request.scope["path"]
        host = request.headers.get("host", "")
        origin = request.headers.get("origin")
        if not access.knows(host):
            return _refusal(403, "This Host is not the server's. List other names in server.allowed_hosts.")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return _refusal(403, "Pages from other origins may not call this server.")
        if path == "/" and _same(request.query_params.get("token", ""), access.token):
            welcome = RedirectResponse("/", 303)  # So that the token leaves the address bar.
            welcome.set_cookie(access.cookie_name, access.cookie, httponly=True, samesite="lax")
            return welcome
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not (
            path == "/healthz"
            or (scheme.lower() == "bearer" and _same(token.strip(), access.token))
            or _same(request.cookies.get(access.cookie_name, ""), access.cookie)
        ):
            if path == "/":  # A person reads this, as after reloading the page of a host that has restarted.
                return PlainTextResponse(_LOG_IN_AGAIN, 401, {"WWW-Authenticate": "Bearer"})
            advice = "Open the URL that `agent-runtime serve` printed, or send `Authorization: Bearer TOKEN`."
            return _refusal(401, f"The token is missing or wrong. {advice}", {"WWW-Authenticate": "Bearer"})
        if int(request.headers.get("content-length", 0)) > megabytes * 2**20:
            return _refusal(413, _too_large(megabytes))
        return None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _too_large(megabytes: int) -> str:
    return f"The request is over this route's limit of {megabytes} MB."


def _limited(receive: Receive, megabytes: int) -> Receive:
    """For a body that does not state its length."""
    left = megabytes * 2**20

    async def counting() -> Message:
        nonlocal left
        message = await receive()
        left -= len(message.get("body", b""))
        if left < 0:
            raise HTTPException(413, _too_large(megabytes))
        return message

    return counting
