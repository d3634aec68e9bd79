"""Rules, and tenants' own minimum confidences."""

from collections.abc import Callable, Iterable, Sequence

import orjson

from streamfilter.batches import batches
from streamfilter.content import tenant_key
from streamfilter.policy import entries
from streamfilter.policy.entries import CONFIDENCE, RULE, Entries
from streamfilter.records import now
from streamfilter.rules.rule import Rule
from streamfilter.store.filter import Filter, Head
from streamfilter.store.model import policy

_A_WRITE = 10_000


def add(filter: Filter, rules: Sequence[Rule]) -> None:
    """One with the same id is replaced. If any is bad, none is added."""
    entries.of_rules(filter.head().settings, rules)
    for batch in batches(rules, lambda rule: len(rule.value), _A_WRITE):

        def added(head: Head, batch: list[Rule] = batch) -> Entries:
            """It also clears out some that have expired."""
            some = entries.rules_in(next(policy.pages(filter, head)))
            expired = {RULE + rule.id.encode(): b"" for rule in some if rule.has_expired(now()[0])}
            return expired | entries.of_rules(head.settings, batch)

        policy.change(filter, added)


def listed(filter: Filter, tenant: str | None = None) -> list[Rule]:
    return entries.in_force(policy.entries(filter, filter.head()), tenant)


def remove(filter: Filter, ids: Iterable[str], tenant: str | None = None) -> list[str]:
    """Returns the ids of those that were there. With a tenant, it removes only that one's."""
    names = [RULE + id.encode(errors="replace") for id in ids]

    def removed(head: Head) -> Entries:
        found = policy.lookup(filter, head, names)
        return {name: b"" for name, v in found.items() if tenant in (None, entries.tenant_in(v))}

    return [name.removeprefix(RULE).decode() for name in policy.change(filter, removed)]


def remove_tenant(filter: Filter, tenant: str) -> None:
    policy.change(filter, lambda head: dict.fromkeys(of_tenant(filter, head, tenant.__eq__), b""))
    policy.cut_log(filter)


def of_tenant(filter: Filter, head: Head, is_wanted: Callable[[str], bool]) -> dict[bytes, bytes]:
    return {
        n: v for n, v in policy.entries(filter, head).items() if is_wanted(entries.tenant_in(v))
    }


def set_confidence(filter: Filter, tenant: str, value: object) -> None:
    policy.change(filter, lambda head: entries.of_confidence(head.settings, tenant, value))


def confidence(filter: Filter, tenant: str) -> float | dict[str, float] | None:
    """The tenant's own, or None."""
    found = policy.lookup(filter, filter.head(), [CONFIDENCE + tenant_key(tenant)])
    return next((orjson.loads(value)["min_confidence"] for value in found.values()), None)
