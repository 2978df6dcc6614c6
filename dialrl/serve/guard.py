"""What every request must pass before it is parsed: its rate, origin, token and size."""

import asyncio
import ipaddress
import re
import secrets
import time
from http import HTTPStatus
from typing import TYPE_CHECKING

from cachetools import LRUCache
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 16_384
_BODY_SECONDS = 10
_BURST_SECONDS = 2
_MOST_ADDRESSES = 10_000

_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_SWAGGER = "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Refusal(Exception):
    """A call that changes nothing, with its HTTP status."""

    def __init__(
        self, status: HTTPStatus, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.response = JSONResponse({"detail": message}, status, headers)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware. `rate` is in requests a second from one address."""

    def __init__(self, app: "ASGIApp", token: str | None, rate: float) -> None:
        self._app, self._token, self._rate = app, token, rate
        self._due = LRUCache[str, float](_MOST_ADDRESSES)  # when each has paid for its requests

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: "Message") -> None:
            if message["type"] == "http.response.start":
                policy = _POLICY + _SWAGGER * (scope["path"] == "/docs")
                message["headers"] = [
                    *message["headers"],
                    *_HEADERS,
                    (b"content-security-policy", policy.encode()),
                ]
            await send(message)

        try:
            headers = Headers(scope=scope)
            self._check_caller(scope, headers)
            read = [{"type": "http.request", "body": await _body(headers, receive)}]

            async def receive_again() -> "Message":
                return read.pop() if read else await receive()

            await self._app(scope, receive_again, send_guarded)
        except Refusal as refusal:
            await refusal.response(scope, receive, send_guarded)

    def _check_caller(self, scope: "Scope", headers: Headers) -> None:
        host, is_call = headers.get("host", ""), scope["path"].startswith("/dialogues")
        # Another site can point its own name at this machine, and is then the same origin.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host)):
            raise Refusal(
                HTTPStatus.FORBIDDEN, "Without a token, this server answers only as localhost."
            )
        if site := headers.get("sec-fetch-site"):
            is_foreign = site not in ("same-origin", "none")
        else:
            is_foreign = headers.get("origin", host).rpartition("://")[2] != host
        if is_call and is_foreign:
            raise Refusal(HTTPStatus.FORBIDDEN, "Pages of other sites may not call this server.")

        address, now = (scope.get("client") or [""])[0], time.monotonic()
        due = max(self._due.get(address, now), now)
        if due - now > _BURST_SECONDS:
            message = f"One address may send {self._rate:g} requests a second. Try again shortly."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message, {"Retry-After": "1"})
        self._due[address] = due + 1 / self._rate

        given = headers.get("authorization", "").encode()
        if (
            is_call
            and self._token
            and not secrets.compare_digest(given, f"Bearer {self._token}".encode())
        ):
            message = (
                "This server needs its token: open the link that holds it, or send it as a bearer."
            )
            raise Refusal(HTTPStatus.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})


async def _body(headers: Headers, receive: "Receive") -> bytes:
    body, has_more, closing = b"", True, {"Connection": "close"}
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while (
                size := max(len(body), int(headers.get("content-length", 0)))
            ) <= MOST_BYTES and has_more:
                if (message := await receive())["type"] == "http.disconnect":
                    raise TimeoutError
                body, has_more = body + message.get("body", b""), message.get("more_body", False)
    except TimeoutError:
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "The body did not arrive.", closing) from None
    if size > MOST_BYTES:
        raise Refusal(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A body may have {MOST_BYTES:,} bytes.", closing
        )
    if (
        body
        and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json"
    ):
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send Content-Type: application/json.")
    return body
