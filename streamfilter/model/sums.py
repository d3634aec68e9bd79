"""Sums over examples, and tenants' features, as rows of the table of counts.

A tenant's counts are those of features mixed with its hash, and each of its sums is a row like any
other. So tenants need no storage of their own, and an idle one costs only the rows it has filled.
The shared model is tenant 0.
"""

import numpy as np

from streamfilter.kernels.jit import inlined, kernel
from streamfilter.model.arrays import Hashes, Integers
from streamfilter.model.counts import SUM_FAMILY, TENANT_FAMILY
from streamfilter.text import FAMILY_SHIFT

# Each is kept for each label. The numbers are stored, so they are never reassigned.
EXAMPLES = 0  # Examples that are not blank.
DISTINCT = 1  # Those whose fields count, which leaves out most of a flood.
LEADERS = 2  # How typical those are that stand for their near copies, or have none.
WEIGHT = 3  # Their counts.
MASS = 4  # Their counts, once for each text feature.
OVERLAP = 5  # Their counts times their overlaps.
SCORED = 6  # Those that were scored when last weighed. The next four are sums over these.
RISK = 7
MISSED = 8
DOUBTFUL = 9
SURPRISES = 10
RUN_UP = 11
RUN_DOWN = 12
PARTS = 13  # The fourth powers of the strengths of the distinct examples' parts.
SUMS = 14
"""How many there are. Categorical fields number theirs from here."""

_LOW_BITS = np.uint64((1 << FAMILY_SHIFT) - 1)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SUM_TAG = np.uint64(SUM_FAMILY << FAMILY_SHIFT)
_TENANT_TAG = np.uint64(TENANT_FAMILY << FAMILY_SHIFT)

SHARED = np.uint64(0)


@inlined
def sum_feature(kind: int, tenant: np.uint64) -> np.uint64:
    return _SUM_TAG | (tenant * _ODD + np.uint64(kind)) & _LOW_BITS


@inlined
def tenant_feature(feature: np.uint64, tenant: np.uint64) -> np.uint64:
    """The feature under which a tenant counts this one."""
    mixed = _TENANT_TAG | ((feature ^ tenant) * _ODD) >> np.uint64(64 - FAMILY_SHIFT)
    return mixed if tenant else feature


@kernel
def sum_features(tenants: Hashes, first: int, kinds: int) -> Hashes:
    """For each tenant in turn, the features of some consecutive sums."""
    features = np.empty(len(tenants) * kinds, np.uint64)
    for place in range(len(tenants)):
        for kind in range(kinds):
            features[place * kinds + kind] = sum_feature(first + kind, tenants[place])
    return features


@kernel
def tenant_features(hashes: Hashes, offsets: Integers, tenants: Hashes) -> Hashes:
    """The features of each message as its tenant counts them."""
    features = np.empty_like(hashes)
    for message in range(len(tenants)):
        own, given = features[offsets[message] :], hashes[offsets[message] : offsets[message + 1]]
        for i in range(len(given)):
            own[i] = tenant_feature(given[i], tenants[message])
    return features
