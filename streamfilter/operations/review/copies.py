"""Grouping items with the model's own index of near copies.

An item joins a group if labelling the group's first item spam would decide its verdict too.
"""

from collections.abc import Sequence

import numpy as np

from streamfilter.model.copies import Copies
from streamfilter.model.encoding import Encoded, Labelled, encode_rows
from streamfilter.settings import Settings
from streamfilter.store.review.queue import Item

_LABEL = 0
_LEADS = np.ones(1, [("leads", np.uint8)])


class NearCopies:
    """Holds the first item of each group."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._index = settings, Copies()

    def group(self, items: Sequence[Item]) -> list[str]:
        """For each, the id of the first item of its group, which may be its own."""
        if not items:
            return []
        messages = self._encode(items)
        firsts = self._find(messages)
        for place in (place for place, first in enumerate(firsts) if not first):
            one = messages.take(np.array([place]))
            firsts[place] = self._find(one)[0] or self._add([items[place]], one)
        return firsts

    def add(self, firsts: Sequence[Item]) -> None:
        """Items that are known to be in different groups."""
        if firsts:
            self._add(firsts, self._encode(firsts))

    def remove(self, ids: Sequence[str]) -> None:
        if ids:
            self._index.remove([id.encode() for id in ids])

    def _encode(self, items: Sequence[Item]) -> Encoded:
        field = self._settings.tenant_field
        messages = encode_rows(self._settings, [{**i.fields, field: i.tenant} for i in items])
        # Having no tenant is made a tenant like any other, or its groups would take in theirs.
        return messages.capped()._replace(tenants=messages.every_tenant() | np.uint64(1))

    def _find(self, messages: Encoded) -> list[str]:
        votes = self._index.poll(messages.batch, spam=_LABEL)
        nearest = self._index.keys_of(votes["nearest"] * (votes["votes"] > 0))
        return [key.decode() for key in nearest]

    def _add(self, items: Sequence[Item], messages: Encoded) -> str:
        keys, size = [item.id.encode() for item in items], len(items)
        examples = Labelled(keys, messages, np.full(size, _LABEL), np.zeros(size, np.bool_))
        self._index.add(examples, _LEADS.repeat(size))
        return items[0].id
