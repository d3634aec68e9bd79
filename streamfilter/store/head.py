"""The model's head: its versions, its settings, and which generation of keys is live."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson

from streamfilter.errors import DamagedError, FormatError, SettingsError
from streamfilter.settings import Settings

FORMAT = 1

REPAIR = "run `streamfilter check --repair`, or import a backup"

_NUMBERS = ("tokenizer", "generation", "position", "revision", "log_mark", "log_bytes")


@dataclass(frozen=True)
class Head:
    """A filter that was never written to has this head, with its defaults."""

    token: str = ""
    """New and random with every write. Counters roll back in a failover, and this cannot."""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    """The settings that the user gave."""
    settings: Settings = field(default_factory=Settings)
    tokenizer: int = 0
    generation: int = 0
    position: int = 0
    """The last entry of the change log."""
    revision: int = 0
    log_mark: int = 0
    log_bytes: int = 0
    """What the log has gained since the position `log_mark`."""

    @classmethod
    def parse(cls, name: str, fields: Mapping[bytes, bytes]) -> "Head":
        if b"token" not in fields and b"format" not in fields:
            return cls()
        try:
            if (stored := int(fields[b"format"])) > FORMAT:
                raise FormatError(
                    f"filter {name!r} is stored in format {stored} and this streamfilter reads "
                    f"format {FORMAT}; upgrade streamfilter"
                )
            numbers: dict[str, Any] = {number: int(fields[number.encode()]) for number in _NUMBERS}
            return cls(fields[b"token"].decode(), *read_settings(fields[b"settings"]), **numbers)
        except SettingsError as error:
            raise FormatError(f"filter {name!r}: {error}; upgrade streamfilter") from None
        except (KeyError, ValueError):
            raise DamagedError(f"the head of filter {name!r} is unreadable; {REPAIR}") from None

    def flat(self) -> list[str | bytes | int]:
        flat: list[str | bytes | int] = ["format", FORMAT, "token", self.token]
        flat += "settings", orjson.dumps(self.chosen)
        return flat + [part for number in _NUMBERS for part in (number, getattr(self, number))]


@lru_cache(16)
def read_settings(stored: bytes) -> tuple[dict[str, Any], Settings]:
    chosen = orjson.loads(stored)
    return chosen, Settings.of(chosen)


def write_total(total: int) -> str:
    """Sums of numeric fields end in some thousand zero bits, written as a shift."""
    zeros = (total & -total).bit_length() - 1
    return f"{total >> zeros}<<{zeros}" if zeros > 64 else str(total)


def read_totals(fields: Mapping[bytes, bytes]) -> dict[str, int]:
    totals = {}
    for name, value in fields.items():
        if name != b"settings":
            if not (match := re.fullmatch(rb"(-?\d{1,2000})(?:<<(\d{1,4}))?", value)):
                raise DamagedError(f"a total of the model is not a number; {REPAIR}")
            totals[name.decode(errors="replace")] = int(match[1]) << int(match[2] or 0)
    return totals
