"""Text in, distinct 64-bit feature hashes out."""

from streamfilter.text.families import EVIDENCE, FAMILY_SHIFT, SPACED_LETTERS, Family, as_visible
from streamfilter.text.tokenizer import (
    MAX_FEATURES,
    TOKENIZER_VERSION,
    Features,
    OneText,
    Span,
    Watched,
    describe,
    locate,
    tokenize,
)

__all__ = [
    "EVIDENCE",
    "FAMILY_SHIFT",
    "MAX_FEATURES",
    "SPACED_LETTERS",
    "TOKENIZER_VERSION",
    "Family",
    "Features",
    "OneText",
    "Span",
    "Watched",
    "as_visible",
    "describe",
    "locate",
    "tokenize",
]
