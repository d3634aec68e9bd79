"""What the routes share: the filter, who is calling, and checking and labelling for them."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request

from streamfilter.client import Client
from streamfilter.content import BARE_TEXT, scorable, within_limit
from streamfilter.errors import InputError
from streamfilter.model.warm_up import warm_up_lightly
from streamfilter.operations.review import answers
from streamfilter.operations.review.listing import KINDS, Listing, listing
from streamfilter.operations.scoring import Scorer
from streamfilter.operations.tokens import CACHE_SECONDS
from streamfilter.records import Receipt
from streamfilter.server.checks import Checks
from streamfilter.server.limits import MAX_READS, MAX_REQUESTS, Result, Threads
from streamfilter.settings import Settings
from streamfilter.store.filter import Filter
from streamfilter.store.review.queue import Item
from streamfilter.store.streams.group import Flat
from streamfilter.store.streams.producer import Producer, flatten
from streamfilter.store.tokens import Role, Token, Tokens, digest_of

log = logging.getLogger(__name__)

# Showing a page may mean loading a large model, or on a first run compiling the kernels.
_PAGE_SECONDS = 300


class Caller(NamedTuple):
    """A token that was accepted, and the filter's settings at that moment."""

    token: Token
    settings: Settings

    def must_be(self, *roles: Role) -> "Caller":
        if self.token.role not in roles:
            raise HTTPException(403, f"this needs the token of a {' or a '.join(roles)}")
        return self

    def confined(self, fields: dict[str, bytes]) -> dict[str, bytes]:
        """The fields with the token's tenant, whatever they said. Raises if they are too large."""
        settings, tenant = self.settings, self.token.tenant
        fields.pop(BARE_TEXT, None)
        if settings.json_field in fields:  # Its own fields would go over those beside it.
            raise InputError(f"send the message's fields, not wrapped in {settings.json_field!r}")
        if tenant is not None:
            fields[settings.tenant_field] = tenant.encode()
        return within_limit(settings, fields)

    def message(self, fields: dict[str, bytes]) -> Flat:
        """As an entry for the stream. Raises if it would be a dead letter."""
        settings, fields = self.settings, self.confined(fields)
        is_mail = settings.mail_field in fields
        return flatten(settings, fields if is_mail else scorable(settings, fields))


class Service:
    """One filter, as an event loop uses it."""

    def __init__(self, url: str, name: str, timeout: float) -> None:
        self.filter, self.timeout = Filter(url, name), timeout
        self.client = Client.of(self.filter)
        self.tokens, self.scorer = Tokens(self.filter), Scorer(self.filter)
        self._producer = Producer(self.filter)
        self.checks = Checks(self.filter, self._producer, timeout)
        # Each kind of work has its own threads, so that a slow kind cannot hold up the others.
        self.lookups = Threads(8, timeout, MAX_REQUESTS)
        self.labelling = Threads(64, timeout + 1, MAX_REQUESTS)
        self.reading = Threads(8, _PAGE_SECONDS, MAX_READS)
        self._known: dict[str, asyncio.Task[Caller | None]] = {}
        self._known_until = 0.0
        self._warming, self._is_warm = threading.Lock(), False

    def warm_up(self) -> None:
        """Load the kernels, or have another process compile them. It blocks."""
        with self._warming:
            if not self._is_warm:
                settings = self.filter.head().settings
                warm_up_lightly(settings, lambda: log.info("compiling kernels"))
                self._is_warm = True

    async def with_model(self, call: Callable[..., Result], *arguments: object) -> Result:
        """Run a call that uses the scorer."""
        if not self._is_warm:
            await self.reading.run(self.warm_up)
        return await self.reading.run(call, *arguments)

    def close(self) -> None:
        for part in self.checks, self.lookups, self.labelling, self.reading, self.client:
            part.close()

    async def caller(self, secret: str) -> Caller | None:
        """Requests that come at about the same time share one look-up."""
        if (now := time.monotonic()) > self._known_until:
            self._known, self._known_until = {}, now + CACHE_SECONDS
        if (lookup := self._known.get(secret)) is None:
            work = self.lookups.run(lambda: self._admit(self.tokens.get(digest_of(secret))))
            lookup = self._known[secret] = asyncio.create_task(work)
        if lookup.done():
            return lookup.result()
        with self.lookups.waiting():
            return await asyncio.shield(lookup)

    async def caller_of_session(self, session: str) -> Caller | None:
        return await self.lookups.run(lambda: self._admit(self.tokens.of_session(session)))

    def _admit(self, token: Token | None) -> Caller | None:
        if token is None:
            return None
        settings = self._producer.settings(fresh=True)
        if token.tenant is not None and not settings.tenant_field:
            raise HTTPException(403, "this token is a tenant's, and the filter now has no tenants")
        return Caller(token, settings)

    async def listing(self, tenant: str | None, kind: str | None, limit: int) -> Listing:
        if kind is not None and kind not in KINDS:
            raise InputError(f"unknown kind; the kinds are {', '.join(KINDS)}")
        return await self.with_model(listing, self.filter, self.scorer, tenant, kind, limit)

    def answer(self, caller: Caller, items: Sequence[Item], label: str) -> Receipt:
        """Label these items, and wait for the last one's receipt. It blocks."""
        (token, settings), sent = caller, dict[tuple[str, str], str]()
        for item in items:
            if (example := (item.tenant, item.example)) not in sent:
                message = answers.message_of(settings, item)
                sent[example] = self.client.label(label, message, source=token.name)
            answers.note(self.filter, token, item, label, last := sent[example])
        return self.client.receipt(last, timeout=self.timeout)

    async def bearer(self, request: Request) -> Caller:
        secret = bearer_secret(request.headers)
        if not secret or not (caller := await self.caller(secret)):
            problem = "that token is not known" if secret else "send `Authorization: Bearer SECRET`"
            raise HTTPException(401, f"{problem}; `streamfilter tokens add` makes one")
        return caller


def bearer_secret(headers: Mapping[str, str]) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
