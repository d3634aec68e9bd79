"""Numbers as people write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})


def _pattern(mark: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {"point": _pattern(".", ", '’"), "comma": _pattern(",", ". '’")}
_PLAIN = {
    "point": str.maketrans("", "", ", '’"),
    "comma": str.maketrans(",", ".", ". '’"),
}


def plain_number(cell: str, decimal: str) -> str | None:
    """The cell as `float` reads it, or None if it is no finite number with this decimal mark."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if not _PATTERNS[decimal].fullmatch(cell):
        return None
    plain = cell.translate(_PLAIN[decimal])
    return plain if math.isfinite(float(plain)) else None


def is_number(cell: str) -> bool:
    return any(plain_number(cell.strip(), decimal) for decimal in _PATTERNS)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that can be read in one way only, unlike 1,234."""
    for cell in cells:
        fitting = [decimal for decimal in _PATTERNS if plain_number(cell.strip(), decimal)]
        if len(fitting) == 1:
            return fitting[0]
    return None
