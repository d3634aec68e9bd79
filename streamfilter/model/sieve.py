"""A Bloom filter over the tenants' features in a table of counts.

A tenant has rows for few of a message's features, and in a large table each vain search waits for
memory. The filter is a twentieth of the table's size, and spares nearly all of those searches.
"""

import numpy as np

from streamfilter.kernels.jit import inlined
from streamfilter.model.arrays import Hashes

_ONE, _SIX_BITS = np.uint64(1), np.uint64(63)


def new_sieve(rows: int) -> Hashes:
    """For a power of two of rows. Without tenants it is never touched, and takes no memory."""
    return np.zeros(rows // 8, np.uint64)


@inlined
def _word_and_bits(sieve: Hashes, feature: np.uint64) -> tuple[np.uint64, np.uint64]:
    bits = _ONE << (feature & _SIX_BITS) | _ONE << (feature >> np.uint64(6) & _SIX_BITS)
    return feature >> np.uint64(24) & np.uint64(len(sieve) - 1), bits


@inlined
def put(sieve: Hashes, feature: np.uint64) -> None:
    word, bits = _word_and_bits(sieve, feature)
    sieve[word] |= bits


@inlined
def may_hold(sieve: Hashes, feature: np.uint64) -> bool:
    word, bits = _word_and_bits(sieve, feature)
    return bool(sieve[word] & bits == bits)
