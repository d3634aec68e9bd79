"""The JSON API."""

import json
import re
from collections.abc import Mapping
from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from streamfilter.content import tenant_of
from streamfilter.errors import InputError, RejectedError
from streamfilter.ledger.requests import action_of
from streamfilter.operations.review import answers, listing
from streamfilter.operations.status import confined_report
from streamfilter.records import Receipt
from streamfilter.server.limits import MAX_LIST, MAX_NAMES
from streamfilter.server.openapi import DOCUMENT, MOST_GROUPS
from streamfilter.server.service import Caller, Service, service_of
from streamfilter.settings import FEEDBACK_FIELDS
from streamfilter.store.streams.group import Flat
from streamfilter.store.tokens import Token

_encode = json.JSONEncoder(separators=(",", ":"), default=dict).encode
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def json_response(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(_encode(value), status, headers, "application/json")


def _not_a_number(word: str) -> None:
    raise ValueError(f"{word} is not a number")


# Numbers stay as they were written, so that a long id loses no digit.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_not_a_number).decode


async def _body(request: Request) -> Any:
    body = await request.body()
    try:
        return _decode(body.decode(json.detect_encoding(body), "replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON ({error})") from None


def _fields(message: object) -> dict[str, bytes]:
    if not isinstance(message, dict):
        raise InputError('a message is a JSON object of its fields, such as {"text": "Hello"}')
    if len(message) > MAX_NAMES:
        raise HTTPException(413, f"a message has up to {MAX_NAMES:,} fields")
    fields = {}
    for name, value in message.items():
        if value is not None:
            fields[name if name.isascii() else _bytes(name).decode()] = _bytes(value)
    return fields


def _bytes(value: object) -> bytes:
    try:
        return (value if isinstance(value, str) else _encode(value)).encode()
    except UnicodeEncodeError:  # Half of an emoji, as a message that was cut short can end in.
        return re.sub("[\ud800-\udfff]", "\ufffd", str(value)).encode()
    except RecursionError:
        raise InputError("a field is nested too deeply") from None


async def check(request: Request) -> Response:
    service = service_of(request)
    caller, body = await service.bearer(request), await _body(request)
    if isinstance(body, list):
        answer: object = await service.checks.ask(_messages(caller, body)) if body else []
    else:
        [answer] = await service.checks.ask([caller.message(_fields(body))])
    return Response(orjson.dumps(answer), media_type="application/json")


def _messages(caller: Caller, body: list[object]) -> list[Flat]:
    if len(body) > MAX_LIST:
        raise HTTPException(413, f"a list has up to {MAX_LIST:,} messages")
    messages: list[Flat] = []
    try:
        for message in body:
            messages.append(caller.message(_fields(message)))
    except InputError as error:
        raise type(error)(f"message {len(messages) + 1} of the list: {error}") from None
    return messages


async def feedback(request: Request) -> Response:
    service = service_of(request)
    caller = await service.bearer(request)
    fields = caller.confined(_fields(await _body(request)))
    if action_of(fields) != "report":
        caller.must_be("plugin", "moderator")
    receipt = await service.labelling.run(_send_feedback, service, caller, fields)
    if receipt.outcome == "rejected":
        raise RejectedError(receipt.reason)
    return json_response({name: v for name, v in receipt._asdict().items() if v is not None})


def _send_feedback(service: Service, caller: Caller, fields: dict[str, bytes]) -> Receipt:
    (token, settings), client, action = caller, service.client, action_of(fields)
    said = {name: fields.get(name, b"").decode().strip() for name in FEEDBACK_FIELDS}
    entry, label = said["entry"] or None, said["label"]
    if action != "forget":
        label = settings.labels[settings.label_index(label)]
    is_an_answer = action == "learn" and token.role == "moderator"
    is_an_answer &= fields.keys().isdisjoint(("id", *settings.fields, settings.mail_field))
    held = answers.held(service.filter, token, entry) if entry and is_an_answer else []
    if items := [item for item in held if tenant_of(settings, fields) in ("", item.tenant)]:
        return service.answer(caller, items, label)
    if entry:
        answers.check_entry(service.filter, settings, token, entry)
    if action == "forget":
        sent = client.forget(fields, entry=entry, source=token.name)
    elif action == "learn":
        sent = client.label(label, fields, entry=entry, source=token.name)
    elif said["source"]:
        sent = client.report(label, fields, entry=entry, source=f"{token.name}:{said['source']}")
    else:
        raise InputError("a report needs a `source`: the end user who made it")
    return client.receipt(sent, timeout=service.timeout)


def _tenant(request: Request, token: Token) -> str | None:
    """A token for all may ask for one tenant's part."""
    return request.query_params.get("tenant") if token.tenant is None else token.tenant


async def review(request: Request) -> Response:
    service, query = service_of(request), request.query_params
    token = (await service.bearer(request)).must_be("moderator").token
    limit = query.get("limit", "100")
    if not re.fullmatch("[0-9]{1,9}", limit) or not 1 <= int(limit) <= MOST_GROUPS:
        raise InputError(f"`limit` is a number from 1 to {MOST_GROUPS}")
    found = await service.listing(_tenant(request, token), query.get("kind"), int(limit))
    groups = list(map(_group, found.groups))
    return json_response({"groups": groups, "totals": found.totals}, headers=_PRIVATE)


def _group(group: listing.Group) -> dict[str, object]:
    item = group.items[0]
    shown = {"kind": item.kind, "count": group.copies, "id": item.example, **item.facts}
    if item.kind in ("unsure", "audit"):
        shown["entry"] = item.id.partition(":")[2]
    else:
        shown["ids"] = [each.example for each in group.items]
    tenant = {"tenant": item.tenant} if item.tenant else {}
    return shown | tenant | {"fields": item.fields, "time": item.time / 1000}


async def status(request: Request) -> Response:
    service = service_of(request)
    token = (await service.bearer(request)).must_be("moderator").token
    state = await service.reading.run(confined_report, service.filter, _tenant(request, token))
    return json_response(state, headers=_PRIVATE)


async def healthz(request: Request) -> Response:
    return json_response({"status": "ok"})


async def openapi(request: Request) -> Response:
    return json_response(DOCUMENT)


ROUTES = [
    Route("/v1/check", check, methods=["POST"]),
    Route("/v1/feedback", feedback, methods=["POST"]),
    Route("/v1/review", review),
    Route("/v1/status", status),
    Route("/healthz", healthz),
    Route("/openapi.json", openapi),
]
