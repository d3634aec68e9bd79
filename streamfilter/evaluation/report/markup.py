"""HTML in which a plain string is always text: only `tag` makes markup."""

import html
import re
from collections.abc import Iterable

from streamfilter.evaluation.tables import Table

# Controls, the marks that reverse the writing direction, and undecodable bytes.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Markup(str):
    """A string that is HTML already."""


def _escaped(value: object) -> str:
    return value if isinstance(value, Markup) else html.escape(_HIDDEN.sub("\ufffd", str(value)))


def tag(element: str, *children: str | Iterable[str], **attributes: object) -> Markup:
    """An element. In attribute names `class_` is `class`, and `text_anchor` is `text-anchor`."""
    opening = element + "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for name, value in attributes.items()
    )
    parts = (part for child in children for part in ([child] if isinstance(child, str) else child))
    return Markup(f"<{opening}>{''.join(map(_escaped, parts))}</{element}>")


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def scrolling(*children: str) -> Markup:
    return tag("div", *children, class_="scroll")


def table(content: Table) -> Markup:
    head = tag("tr", (tag("th", cell) for cell in content.header))
    rows = (
        tag("tr", tag("th", name), (tag("td", cell) for cell in cells))
        for name, *cells in content.rows
    )
    return scrolling(tag("table", tag("thead", head), tag("tbody", rows)))


def card(title: str, remark: str, *children: str | Iterable[str], wide: bool = False) -> Markup:
    kind = "card wide" if wide else "card"
    return tag("section", tag("h2", title), tag("p", remark), *children, class_=kind)
