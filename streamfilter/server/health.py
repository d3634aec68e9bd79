"""The health page, with undoing a source and changing the rules."""

from functools import partial
from typing import get_args

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from streamfilter.errors import InputError
from streamfilter.ledger.selection import Selection
from streamfilter.operations import examples, rules
from streamfilter.operations.review.answers import NotFoundError
from streamfilter.operations.status import confined_report
from streamfilter.operations.undo import undo
from streamfilter.policy.entries import rule_for
from streamfilter.rules.rule import Kind
from streamfilter.server.rendering import page
from streamfilter.server.service import service_of
from streamfilter.server.sessions import moderator, moderator_with_form, redirect

_MOST_RECORDS = 50_000
_DURATIONS = {"for good": None, "for an hour": 3600, "for a day": 86400, "for a week": 7 * 86400}


async def health(request: Request) -> Response:
    service, tenant = service_of(request), (await moderator(request)).token.tenant

    def read() -> dict[str, object]:
        state = confined_report(service.filter, tenant)
        sources = examples.sources_to_undo(service.filter, tenant, _MOST_RECORDS)
        is_sampled = sum(state["examples"].values()) > _MOST_RECORDS
        found = {"state": state, "sources": sources, "is_sampled": is_sampled}
        return found | {"rules": rules.listed(service.filter, tenant)}

    return page(request, "health", await service.reading.run(read) | {"durations": _DURATIONS})


async def undo_source(request: Request) -> Response:
    """It first says what would change, and acts only when that is confirmed."""
    service, (caller, form) = service_of(request), await moderator_with_form(request)
    tenant = form.get("tenant", "") if caller.token.tenant is None else caller.token.tenant
    selection = Selection(form.get("source", ""), tenant=tenant)
    is_confirmed, cache = "confirmed" in form, service.scorer.cache
    work = partial(undo, service.filter, selection, dry_run=not is_confirmed, cache=cache)
    summary = await service.with_model(work)
    values = {"source": selection.source, "summary": summary, "is_done": is_confirmed}
    values["tenant"] = tenant
    return page(request, "undo_source", values)


async def add_rule(request: Request) -> Response:
    service, ((token, settings), form) = service_of(request), await moderator_with_form(request)
    label = settings.labels[settings.label_index(form.get("label", ""))]
    kind, duration = form.get("kind", ""), form.get("for", "for good")
    if kind not in get_args(Kind) or duration not in _DURATIONS:
        raise InputError("choose the rule's kind and duration from the lists")
    tenant = form.get("tenant", "").strip() if token.tenant is None else token.tenant
    rule = rule_for(
        label, **{kind: form.get("value", "")}, tenant=tenant, seconds=_DURATIONS[duration]
    )
    await service.with_model(rules.add, service.filter, [rule])
    return redirect("health#rules")


async def remove_rule(request: Request) -> Response:
    service, (caller, form) = service_of(request), await moderator_with_form(request)
    arguments = service.filter, [form.get("id", "")], caller.token.tenant
    if not await service.with_model(rules.remove, *arguments):
        raise NotFoundError("that rule is not there, or no longer")
    return redirect("health#rules")


ROUTES = [
    Route("/add-rule", add_rule, methods=["POST"]),
    Route("/remove-rule", remove_rule, methods=["POST"]),
    Route("/health", health),
    Route("/undo-source", undo_source, methods=["POST"]),
]
