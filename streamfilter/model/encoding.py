"""Messages as the arrays that the model reads."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamfilter.content import parse_number, tenant_key
from streamfilter.model.arrays import Flags, Floats, Hashes, Integers
from streamfilter.model.counts import TEXT_FAMILIES
from streamfilter.records import as_bytes
from streamfilter.settings import Settings
from streamfilter.text import FAMILY_SHIFT, MAX_FEATURES, Features, tokenize

Column = Sequence[bytes]
"""One field of every message in a batch. A missing value is empty."""

Batch = tuple[Hashes, Integers, Hashes]
"""The hashes, offsets and tenants of `Encoded`, as kernels take them."""

_HASH_BITS = np.uint64((1 << FAMILY_SHIFT) - 1)
_NO_NUMBERS: Floats = np.empty((0, 0))
_NO_CATEGORIES: Hashes = np.empty((0, 0), np.uint64)
NO_TENANTS: Hashes = np.empty(0, np.uint64)
_NONE_TRAINED: Flags = np.empty(0, np.bool_)


class Encoded(NamedTuple):
    """A batch of messages."""

    hashes: Hashes
    """The text features of all the messages, one message after another."""
    offsets: Integers
    """Where each message starts in `hashes`, and where the last ends."""
    numbers: Floats
    """By numeric field and message; NaN is missing."""
    categories: Hashes
    """By categorical field and message; 0 is missing."""
    not_numbers: int = 0
    """How many values of numeric fields were something else, and count as missing."""
    tenants: Hashes = NO_TENANTS
    """A hash of each message's tenant, 0 for the shared model. Empty if there are no tenants."""

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def batch(self) -> Batch:
        return self.hashes, self.offsets, self.tenants

    def every_tenant(self) -> Hashes:
        """One for each message, even where the filter has no tenants."""
        return self.tenants if len(self.tenants) else np.zeros(self.size, np.uint64)

    def filled(self) -> Flags:
        """Whether each message has a text feature or a value."""
        filled = self.offsets[1:] > self.offsets[:-1]
        if len(self.numbers):
            filled |= ~np.isnan(self.numbers).all(axis=0)
        if len(self.categories):
            filled |= self.categories.any(axis=0)
        return filled

    def take(self, messages: Integers) -> "Encoded":
        """These messages, in this order."""
        starts = self.offsets[messages]
        lengths = self.offsets[messages + 1] - starts
        offsets = offsets_of(lengths)
        places = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Encoded(
            self.hashes[places],
            offsets,
            self.numbers.take(messages, axis=1) if len(self.numbers) else self.numbers,
            self.categories.take(messages, axis=1) if len(self.categories) else self.categories,
            tenants=self.tenants[messages] if len(self.tenants) else self.tenants,
        )

    def capped(self) -> "Encoded":
        """As examples count: at most MAX_FEATURES each, those with the lowest hashes."""
        if len(self.hashes) <= MAX_FEATURES or np.diff(self.offsets).max() <= MAX_FEATURES:
            return self
        parts = [
            part[np.argpartition(part & _HASH_BITS, MAX_FEATURES)[:MAX_FEATURES]]
            if len(part) > MAX_FEATURES
            else part
            for part in np.split(self.hashes, self.offsets[1:-1])
        ]
        lengths = np.minimum(np.diff(self.offsets), MAX_FEATURES)
        return self._replace(hashes=np.concatenate(parts), offsets=offsets_of(lengths))


class Labelled(NamedTuple):
    """A batch of examples."""

    keys: list[bytes]
    """What tells each from every other example. None comes twice."""
    messages: Encoded
    """Capped."""
    labels: Integers
    reported: Flags
    """Whether each was learned only from end users' reports."""
    trained: Flags = _NONE_TRAINED
    """Whether each has its label from a file. May be empty if all are alike in that."""

    def take(self, examples: Integers) -> "Labelled":
        keys = list(map(self.keys.__getitem__, examples.tolist()))
        messages = self.messages.take(examples)
        trained = self.trained[examples] if len(self.trained) else self.trained
        return Labelled(keys, messages, self.labels[examples], self.reported[examples], trained)


def offsets_of(lengths: Integers | Sequence[int]) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def joined_text(columns: Sequence[Column]) -> Column:
    """Several text fields are read as one text, a line apart."""
    if len(columns) == 1:
        return columns[0]
    return [b"\n".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


def encode(
    settings: Settings, columns: Sequence[Column], features: Features | None = None
) -> Encoded:
    """`columns` has one column for each of `settings.columns`. `features` saves tokenizing."""
    tenants = NO_TENANTS
    if settings.tenant_field:
        *columns, names = columns
        tenants = np.fromiter(map(_tenant, names), np.uint64, len(names))
    texts = len(settings.text)
    if features is None:
        text = joined_text(columns[:texts]) if texts else [b""] * len(columns[0])
        features = tokenize(text, settings.tokenizer)
    hashes, offsets = features.hashes, features.offsets
    if texts == len(columns):
        return Encoded(hashes, offsets, _NO_NUMBERS, _NO_CATEGORIES, 0, tenants)
    numeric = columns[texts : texts + len(settings.numeric)]
    categorical = columns[texts + len(numeric) :]
    numbers = encode_numbers(numeric)
    missing = zip(*np.nonzero(np.isnan(numbers)), strict=True)
    not_numbers = sum(bool(numeric[field][message].strip()) for field, message in missing)
    return Encoded(hashes, offsets, numbers, _encode_categories(categorical), not_numbers, tenants)


@lru_cache(1 << 16)
def _tenant(name: bytes) -> int:
    return int.from_bytes(tenant_key(name), "little")


def columns_of(fields: Sequence[str], rows: Sequence[Mapping[str, object]]) -> list[Column]:
    return [[as_bytes(row.get(name, b"")) for row in rows] for name in fields]


def encode_rows(settings: Settings, rows: Sequence[Mapping[str, object]]) -> Encoded:
    """Messages given as their fields by name."""
    return encode(settings, columns_of(settings.columns, rows))


def encode_numbers(columns: Sequence[Column]) -> Floats:
    if not columns:
        return _NO_NUMBERS
    numbers = np.empty((len(columns), len(columns[0])))
    for field, column in enumerate(columns):
        try:
            numbers[field] = list(map(float, column))
        except ValueError:
            numbers[field] = list(map(parse_number, column))
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def _encode_categories(columns: Sequence[Column]) -> Hashes:
    if not columns:
        return _NO_CATEGORIES
    categories = np.empty((len(columns), len(columns[0])), np.uint64)
    for field, column in enumerate(columns):
        hashes = {value: _category(field, value) for value in set(column)}
        categories[field] = list(map(hashes.__getitem__, column))
    return categories


def _category(field: int, value: bytes) -> int:
    name = unicodedata.normalize("NFC", value.decode(errors="replace").strip().casefold())
    if not name:
        return 0
    digest = hashlib.blake2b(name.encode(), digest_size=FAMILY_SHIFT // 8).digest()
    return (TEXT_FAMILIES + field) << FAMILY_SHIFT | int.from_bytes(digest)
