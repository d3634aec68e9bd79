"""Examples as the model takes them: their features, and batches of arrays."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streamfilter.content import SHARED
from streamfilter.ledger.history import Content, Example, Record
from streamfilter.model import Encoded, Labelled, Model, encode_rows
from streamfilter.model.encoding import columns_of, encode_numbers, offsets_of
from streamfilter.model.naive_bayes import FIRST_CATEGORY
from streamfilter.settings import Settings
from streamfilter.text import FAMILY_SHIFT
from streamfilter.weights import Weights

Keyed = tuple[bytes, Example]
"""An example with its record's key."""


def keyed(records: Sequence[Record | None]) -> list[Keyed]:
    return [(record.key, record.example) for record in records if record and record.example]


def features_of(settings: Settings, contents: Sequence[Content]) -> list[bytes]:
    """In the form that an example keeps."""
    found = encode_rows(settings, contents).capped()
    text, ends = found.hashes.astype("<u8").tobytes(), (8 * found.offsets).tolist()
    features = [text[start:end] for start, end in pairwise(ends)]
    for place, values in enumerate(found.categories.T):
        features[place] += values[values != 0].astype("<u8").tobytes()
    return features


def labelled(settings: Settings, batch: Sequence[Keyed]) -> Labelled:
    """Examples as they were counted, from their stored features."""
    keys, examples = [key for key, _ in batch], [example for _, example in batch]
    hashes = np.frombuffer(bytearray().join([example.features for example in examples]), "<u8")
    offsets = offsets_of([len(example.features) // 8 for example in examples])
    categories = np.zeros((len(settings.categorical), len(examples)), np.uint64)
    if settings.categorical:
        places = np.flatnonzero(hashes >= FIRST_CATEGORY)
        fields = (hashes[places] - FIRST_CATEGORY) >> np.uint64(FAMILY_SHIFT)
        categories[fields, np.searchsorted(offsets, places, side="right") - 1] = hashes[places]
        hashes, offsets = np.delete(hashes, places), offsets - np.searchsorted(places, offsets)
    numbers = encode_numbers(columns_of(settings.numeric, [each.content for each in examples]))
    owners = [key[: len(SHARED)] for key in keys] if settings.tenant_field else []
    tenants = np.frombuffer(bytearray().join(owners), "<u8")
    places_of = {label: place for place, label in enumerate(settings.labels)}
    return Labelled(
        keys,
        Encoded(hashes, offsets, numbers, categories, tenants=tenants),
        np.array([places_of[example.label] for example in examples], np.int64),
        np.array([example.reported for example in examples], np.bool_),
        np.array([example.trained for example in examples], np.bool_),
    )


def weights_of(batch: Sequence[Keyed]) -> list[Weights]:
    return [example.weights or Weights() for _, example in batch]


def count(model: Model, batch: Sequence[Keyed], sign: int = 1) -> None:
    """Add examples at their stored weights, or with a sign of -1 take them out."""
    if batch:
        model.count(labelled(model.settings, batch), weights_of(batch), sign)
