"""What a server takes on, and how it refuses the rest."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar, cast
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from streamfilter.errors import InputError, UnavailableError

MAX_HEAD = 64 << 10
MAX_BODY = 8 << 20
MAX_LIST = 1000
MAX_NAMES = 1000
"""Fields in one message or form."""
MAX_REQUESTS = 2000
MAX_READS = 100
"""Requests that wait for a page, the queue or the status, which are slow to make."""
MAX_HELD_BYTES = 128 << 20
MAX_WAITING = 100_000
"""Messages that wait for their verdicts."""
SENDING_SECONDS = 30

_ARRIVED = "streamfilter.arrived"
"""A key in the scope of a request whose whole body is here, so that reading it needs no timer."""

Result = TypeVar("Result")


def busy() -> HTTPException:
    return HTTPException(503, "too many requests are waiting; try again shortly")


def _too_large() -> HTTPException:
    return HTTPException(413, f"the limit for a request's body is {MAX_BODY:,} bytes")


async def _in_time(receive: Receive, deadline: float) -> Message:
    try:
        async with asyncio.timeout(deadline - time.monotonic()):
            return await receive()
    except TimeoutError:
        raise HTTPException(408, f"the body took over {SENDING_SECONDS} s") from None


class Budget:
    """Counts the requests that are inside its `with`, and the bytes that they hold."""

    def __init__(self) -> None:
        self.requests = self.bytes = 0

    def __enter__(self) -> None:
        self.requests += 1

    def __exit__(self, *exception: object) -> None:
        self.requests -= 1

    def check(self, most_requests: int) -> None:
        if self.requests > most_requests or self.bytes > MAX_HELD_BYTES:
            raise busy()


class BodyLimits:
    """Middleware that bounds each body, and all that requests hold together.

    It refuses when a body is read, so a request that has no right to send one hears of that first.
    Logins and Akismet's requests have their secret in the body, which is thus read for anyone. They
    have a budget of their own, so that strangers cannot use up that of known callers.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._for_known, self._for_strangers = Budget(), Budget()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        declared, held = int(dict(scope["headers"]).get(b"content-length", 0)), 0
        is_open = scope["path"].startswith(("/login", "/1.1/"))
        budget = self._for_strangers if is_open else self._for_known
        deadline = time.monotonic() + SENDING_SECONDS

        async def limited() -> Message:
            nonlocal held
            if declared > MAX_BODY:
                raise _too_large()
            budget.check(MAX_REQUESTS)
            message = await (receive() if _ARRIVED in scope else _in_time(receive, deadline))
            held += (size := len(message.get("body", b"")))
            budget.bytes += size
            if held > MAX_BODY:
                raise _too_large()
            return message

        try:
            with budget:
                return await self._app(scope, limited, send)
        finally:
            budget.bytes -= held


class HeadLimits(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would collect headers, or wait for them, for ever."""

    _head: int | None = 0
    """Bytes received of a request's line and headers; None while its body is coming."""
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def _start_timer(self) -> None:
        self._timer = self._timer or self.loop.call_later(SENDING_SECONDS, self.transport.close)

    def data_received(self, data: bytes | memoryview) -> None:
        was_in_head, cycle = self._head is not None, self.cycle
        super().data_received(data)
        if was_in_head and self._head is not None and self.cycle is cycle:
            self._start_timer()
            self._head += len(data)
            if self._head > MAX_HEAD and not self.transport.is_closing():
                self.send_400_response(f"The limit for headers is {MAX_HEAD:,} bytes.")

    def on_headers_complete(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._head = self._timer = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head = 0
        cast(Scope, self.scope)[_ARRIVED] = True
        super().on_message_complete()


class Threads:
    """Runs blocking calls. It refuses one if too many wait, and gives up if it takes too long."""

    def __init__(self, count: int, timeout: float, most_waiting: int) -> None:
        self._pool, self._timeout = ThreadPoolExecutor(count), timeout
        self._waiting, self._most_waiting = Budget(), most_waiting

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Counts a request that waits for a call, which may be another request's."""
        with self._waiting:
            self._waiting.check(self._most_waiting)
            yield

    async def run(self, call: Callable[..., Result], *arguments: object) -> Result:
        limit, loop = asyncio.timeout(self._timeout), asyncio.get_running_loop()
        try:
            with self.waiting():
                async with limit:
                    return await loop.run_in_executor(self._pool, call, *arguments)
        except TimeoutError:
            if limit.expired():
                raise UnavailableError(f"Redis did not answer in {self._timeout:g} s") from None
            raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


async def form_of(request: Request) -> list[tuple[str, bytes]]:
    """The fields of a URL-encoded form, with their values still to be decoded."""
    body, media = await request.body(), request.headers.get("content-type", "").lower()
    if media.startswith("multipart/") or body.startswith(b'{"'):  # It would seem to be blank.
        raise InputError("send the fields as application/x-www-form-urlencoded")
    try:
        fields = parse_qsl(body.decode("latin-1"), True, False, "latin-1", max_num_fields=MAX_NAMES)
    except ValueError:
        raise InputError(f"a form has up to {MAX_NAMES:,} fields") from None
    return [(n.encode("latin-1").decode(errors="replace"), v.encode("latin-1")) for n, v in fields]
