"""The Lua scripts in lua/.

They are sent whole each time. That costs a few microseconds a batch, and leaves no script cache
to go missing after a restart or failover.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from streamfilter.store.link import Command

_FOLDER = Path(__file__).with_name("lua")


@cache
def source(name: str) -> bytes:
    text = (_FOLDER / f"{name}.lua").read_text()
    if "refusal(" in text:
        text = (_FOLDER / "refusal.lua").read_text() + text
    return re.sub(r"(?m)^\s*(--.*\n\s*)*", "", text).encode()


def script(name: str, keys: Sequence[str], *arguments: str | bytes | int) -> Command:
    return ("EVAL", source(name), len(keys), *keys, *arguments)
