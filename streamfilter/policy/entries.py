"""A policy as named entries of JSON, the form that Redis, the change log and exports share."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

import orjson

from streamfilter.content import spelled, tenant_key
from streamfilter.errors import InputError
from streamfilter.records import now
from streamfilter.rules.rule import Rule, new_rule
from streamfilter.settings import Settings

Entries = Mapping[bytes, bytes]
"""By name. An empty value removes the entry."""

RULE = b"rule:"
CONFIDENCE = b"confidence:"


def rule_for(
    label: str, *, field: tuple[str, str] | str | None = None, domain: str | None = None,
    phrase: str | None = None, tenant: str = "", seconds: float | None = None,
) -> Rule:  # fmt: skip
    """A rule on a field's value, a domain or a phrase, which lasts `seconds` or for good."""
    if seconds is not None and not (isinstance(seconds, Real) and 0 < float(seconds) < 1e10):
        raise InputError("a rule lasts a number of seconds up to 300 years, or else for good")
    expires = 0 if seconds is None else now()[0] + round(1000 * seconds)
    return new_rule(
        label,
        field=field,
        domain=domain,
        phrase=phrase,
        tenant=spelled(tenant) or "",
        expires=expires,
    )


def of_rules(settings: Settings, rules: Iterable[Rule]) -> dict[bytes, bytes]:
    entries = {}
    for rule in rules:
        if not isinstance(rule, Rule):
            raise InputError("this takes rules as `streamfilter.rule_for` makes them")
        _check_tenant(settings, rule.tenant)
        stored = rule._replace(label=settings.labels[settings.label_index(rule.label)])
        entries[RULE + rule.id.encode()] = orjson.dumps({"rule": stored._asdict()})
    return entries


def of_confidence(settings: Settings, tenant: str, value: object) -> dict[bytes, bytes]:
    """`value` is as for `--min-confidence`. None or '' gives the filter's own again."""
    tenant = spelled(tenant) or ""
    _check_tenant(settings, tenant or None)
    row = b""
    if value not in (None, ""):
        parsed = dataclasses.replace(settings, min_confidence=value).min_confidence  # type: ignore[arg-type]
        row = orjson.dumps({"tenant": tenant, "min_confidence": parsed})
    return {CONFIDENCE + tenant_key(tenant): row}


def _check_tenant(settings: Settings, tenant: str | None) -> None:
    if tenant is None:
        raise InputError("name the tenant")
    if tenant and not settings.tenant_field:
        raise InputError("this filter has no tenants; set its tenant field first")


def of_rows(settings: Settings, rows: Iterable[dict[str, Any]]) -> dict[bytes, bytes]:
    """From the lines of an export."""
    entries: dict[bytes, bytes] = {}
    try:
        for row in rows:
            if "rule" in row:
                entries |= of_rules(settings, [Rule(**row["rule"])])
            else:
                entries |= of_confidence(settings, row["tenant"], row["min_confidence"])
    except (KeyError, TypeError, AttributeError):
        raise InputError("the export has a line that is not an example or a rule") from None
    return entries


def rules_in(entries: Entries) -> Iterator[Rule]:
    return (Rule(**orjson.loads(v)["rule"]) for n, v in entries.items() if v and n.startswith(RULE))


def in_force(entries: Entries, tenant: str | None) -> list[Rule]:
    """All the rules, or one tenant's own, or with `''` those for everyone."""
    present, tenant = now()[0], spelled(tenant)
    rules = [
        rule
        for rule in rules_in(entries)
        if not rule.has_expired(present) and tenant in (None, rule.tenant)
    ]
    return sorted(rules, key=lambda rule: (rule.tenant, rule.kind, rule.field, rule.value))


def tenant_in(value: bytes) -> str:
    row = orjson.loads(value)
    return str(row.get("rule", row)["tenant"])


def labels_in(value: bytes) -> list[str]:
    row = orjson.loads(value)
    if "rule" in row:
        return [row["rule"]["label"]]
    return list(row["min_confidence"]) if isinstance(row["min_confidence"], dict) else []
