"""Builds the tokenizer's character table. docs/text.md says where the inputs come from.

Usage: python tools/build_characters.py UNICODE_FOLDER CONFUSABLES_JSON
"""

import json
import re
import runpy
import string
import sys
import zlib
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

from unicode_data import VERSION, UnicodeData

PACKAGE = Path(__file__).parent.parent / "streamfilter" / "text"
# Importing the package would load the table that this replaces.
bits = SimpleNamespace(**runpy.run_path(str(PACKAGE / "cells.py")))

SCRIPTS = {"Latin": bits.LATIN, "Cyrillic": bits.CYRILLIC, "Greek": bits.GREEK}
# Korean has spaces, but between phrases whose endings vary: syllables match more often.
GLYPH_SCRIPTS = {"Han", "Hiragana", "Katakana", "Bopomofo", "Hangul", "Yi", "Tangut", "Nushu"}
ALPHABETS = (
    string.ascii_lowercase,
    "абвгдежзийклмнопрстуфхцчшщъыьэюяі",
    "αβγδεζηθικλμνξοπρστυφχψω",
)
# Likenesses that Unicode's confusables lack, as a character and its reading. Model-written.
RESEMBLANCES = (
    "пn ηn πn ωw шw щw χx εe єe Σe ξe μu цu дa Δa Λa λa δd ςc βb ьb бb ǝe əe ɛe ŋn þp ðd ßb ɔc "
    "ɨi ɾr ʃf ʒz ᗩa ᑕc ᑎn ᔕs ᗯw ᘔz ᖴf ᑫq Ꮖi "
    "0o 1i 3e 4a 5s 7t @a $s !i |l €e ¢c £l ¥y ∂d",
    "uи nп bь mм 0о 3з 4ч 6б @а",
    "nη wω uυ xχ eε",
)
# Characters that keyboards and editors substitute for each other.
VARIANTS = dict(zip("يىكە‘’ʼ´“”„‐‑", "ییکه''''\"\"\"--", strict=True))
# Windows-1252 punctuation that was decoded as Latin-1.
VARIANTS |= {chr(byte): bytes([byte]).decode("cp1252") for byte in b"\x91\x92\x93\x94\x96\x97"}
# Not ignorable by Unicode's account, or ignorable but part of ordinary writing.
JOINERS = {0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x061C, 0x0640, 0x07FA, 0x180E}
BLANKS = {0x2800, 0x1C, 0x1D, 0x1E, 0x1F}
UNSTYLED = set(map(ord, "ªºµſ"))
REGIONAL_A = 0x1F1E6

STYLED_NAME = re.compile(
    r"(?:(?:NEGATIVE|CROSSED|CIRCLED|SQUARED|PARENTHESIZED|TORTOISE SHELL BRACKETED) )+"
    r"LATIN (?:CAPITAL|SMALL) LETTER ([A-Z])"
    r"|LATIN (?:CAPITAL )?LETTER SMALL CAPITAL ([A-Z])|REGIONAL INDICATOR SYMBOL LETTER ([A-Z])"
)
# A Latin letter that is named as a variation on a plain one.
VARIATION_NAME = re.compile(
    r"LATIN (?:CAPITAL |SMALL )*LETTER (?:(?:SMALL CAPITAL|DOTLESS|SCRIPT|BARRED|OPEN|REVERSED"
    r"|INSULAR|BLACKLETTER|LONG|AFRICAN) )*([A-Z])(?: BAR| WITH (?!SMALL LETTER).*)?"
)


def digest(label: object, mask: int) -> int:
    """A number from 1 to `mask` that depends only on the label."""
    return zlib.crc32(str(label).encode()) % mask + 1


def add(cell: int, mark: int, field: int) -> int:
    return (cell & ~field) | ((cell + (mark & field)) & field)


class Builder:
    """Works out the cells of each code point."""

    def __init__(self, data: UnicodeData) -> None:
        self.data = data
        self.readings: dict[tuple[int, ...], int] = {(0, 0, 0, 0, 0): 0}
        self.accents = {
            mark
            for point, parts in data.canonical.items()
            if data.category[point][0] == "L" and data.script[point] in SCRIPTS
            for mark in parts[1:]
        }
        self.resemblances = [{ord(p[0]): ord(p[1]) for p in line.split()} for line in RESEMBLANCES]

    def cells(self, point: int) -> list[int]:
        """What a code point is read as."""
        data = self.data
        category = data.category[point]
        if chr(point) in VARIANTS:
            return self.cells(ord(VARIANTS[chr(point)]))
        if point in data.space or point in BLANKS:
            return [bits.SPACE]
        if point in JOINERS or point in data.selector or point in data.skin_tone:
            return [bits.JOINER]
        if point in data.ignorable or category in ("Cc", "Cf"):
            return [bits.INVISIBLE]
        if point in data.canonical:
            return self.sequence(data.canonical[point])
        if point in data.digit and point > 0x7F:
            is_plain = category == "Nd" and point not in data.compatible
            digits = self.sequence(list(str(data.digit[point]).encode()))
            return [cell | (0 if is_plain else bits.STYLED) for cell in digits]
        if match := STYLED_NAME.fullmatch(data.name.get(point, "")):
            letter = match[match.lastindex or 0]
            # An alphabet that has only capitals says nothing about the writer's case.
            is_upper = point in data.upper and not match[0].startswith(("NEGATIVE", "SQUARED"))
            (cell,) = self.cells(ord(letter if is_upper else letter.lower()))
            return [cell | bits.STYLED | (bits.REGIONAL if match[3] else 0)]
        if point in data.compatible and (cells := self.compatible(point)):
            return cells
        if category[0] == "M":
            return [self.mark(point)]
        if category[0] == "L" or point in data.digit or data.script.get(point) == "Han":
            return self.letter(point)
        is_emoji = point in data.pictographic or (category == "So" and point > 0xFF)
        emoji = bits.EMOJI if is_emoji and point != 0xFFFD else 0
        return [point | bits.SYMBOL | emoji | self.reading(point)]

    def sequence(self, points: list[int]) -> list[int]:
        """Cells with their marks folded in, just as the kernel does it for decomposed text."""
        cells: list[int] = []
        for point in points:
            for cell in self.cells(point):
                role = cell & bits.ROLES
                last = cells[-1] if cells else 0
                if not role or not cells:
                    cells.append(cell)
                elif role == bits.SIGN and (last & bits.OTHER_SCRIPT or last & bits.ROLES == role):
                    cells[-1] = add(last, cell, bits.BASE)
                elif last & bits.ROLES:
                    cells.append(cell)
                elif not last & (bits.LETTER | bits.GLYPH):
                    continue
                elif role != bits.ACCENT:
                    cells[-1] |= bits.DECORATED
                elif (last & bits.BASE, point) == (ord("и"), 0x306):
                    cells[-1] = self.letter(ord("й"))[0] | (last & bits.UPPER)
                elif (last & bits.BASE, point) != (ord("i"), 0x307):
                    cells[-1] = add(last, cell, bits.ACCENTS)
        return cells

    def compatible(self, point: int) -> list[int]:
        """The compatibility decomposition, or nothing where the character is better kept."""
        parts = self.data.compatible[point]
        cells = self.sequence(parts)
        is_letter = self.data.category[point][0] == "L"
        # The kernel has room for one cell a byte.
        if len(cells) > len(chr(point).encode()) or (parts[0] == 0x20 and not is_letter):
            return []
        if len(cells) > 1:
            is_symbol = self.data.category[point][0] == "S"  # ™ is not two more letters.
            return [] if is_symbol else cells
        if cells[0] & bits.ALPHABETS and point not in UNSTYLED:
            return [cells[0] | bits.STYLED]
        return cells

    def mark(self, point: int) -> int:
        script = self.data.script[point]
        is_pointing = script in ("Arabic", "Hebrew", "Syriac") or 0x64B <= point <= 0x670
        if point in self.accents or is_pointing:
            accent = digest(point, bits.ACCENTS >> bits.ACCENT_SHIFT)
            return int(bits.ACCENT | accent << bits.ACCENT_SHIFT)
        if script in ("Inherited", "Common", *SCRIPTS) and point not in (0x3099, 0x309A):
            return int(bits.DECORATION)
        return int(bits.SIGN | digest(point, bits.BASE))

    def letter(self, point: int) -> list[int]:
        data = self.data
        if point in data.digit:
            return [point | bits.DIGIT | self.reading(point)]
        # Hangul jamo add up to the code point of their syllable.
        if 0x1161 <= point <= 0x1175:
            return [bits.SIGN | (point - 0x1161) * 28]
        if 0x11A8 <= point <= 0x11C2:
            return [bits.SIGN | point - 0x11A7]
        if 0x1100 <= point <= 0x1112:
            point = 0xAC00 + (point - 0x1100) * 588
        script = data.script.get(point)
        if script in GLYPH_SCRIPTS or data.line_break.get(point) in ("SA", "CJ", "NS"):
            return [point | bits.GLYPH | bits.OTHER_SCRIPT]

        upper = bits.UPPER if point in data.upper else 0
        folded = data.folding.get(point, [point])
        if len(folded) > 1:
            return [cell | upper for cell in self.sequence(folded)]
        base = folded[0]
        if script == "Latin" and base > 0x7F and (plain := self.plain_latin(base)):
            accent = digest(base, bits.ACCENTS >> bits.ACCENT_SHIFT) << bits.ACCENT_SHIFT
            return [self.letter(plain)[0] | upper | accent]
        script_bit = SCRIPTS.get(script or "", bits.OTHER_SCRIPT)
        return [base | bits.LETTER | script_bit | upper | self.reading(point)]

    def plain_latin(self, point: int) -> int:
        """The ASCII letter under one such as ø, ł or ɑ, else zero."""
        return self.named_after(point) or self.identical(point, 0) or self.similar(point, 0)

    def named_after(self, point: int) -> int:
        match = VARIATION_NAME.fullmatch(self.data.name.get(point, ""))
        return ord(match[1].lower()) if match else 0

    def identical(self, point: int, alphabet: int) -> int:
        """The letter of an alphabet that Unicode lists as confusable with this one, else zero."""
        is_upper = point in self.data.upper or self.data.name.get(point, "").endswith("LETTER I")
        matches = [
            (is_upper != (other in self.data.upper), folded[0])
            for other in self.data.confusables(point)
            if len(folded := self.data.folding.get(other, [other])) == 1
            and other not in self.data.compatible
            and other not in self.data.canonical
            and chr(folded[0]) in ALPHABETS[alphabet]
        ]
        return min(matches)[1] if matches else 0

    def similar(self, point: int, alphabet: int) -> int:
        """A looser likeness: one that is listed above, of a small capital, or of the other case."""
        other_case = self.data.other_case.get(point, point)
        listed = self.resemblances[alphabet]
        candidates = [listed.get(point, 0)]
        if alphabet == 0:
            candidates += map(self.named_after, sorted(self.data.confusables(point)))
        candidates += [self.identical(other_case, alphabet), listed.get(other_case, 0)]
        return next(filter(None, candidates), 0)

    def reading(self, point: int) -> int:
        """The bits that name a character's row in the table of readings."""
        exact = [self.identical(point, alphabet) for alphabet in range(3)]
        loose = [exact[alphabet] or self.similar(point, alphabet) for alphabet in range(3)]
        if self.data.category[point][0] != "L":
            if point < 0x80 or point == ord("×"):
                loose = [listed.get(point, 0) for listed in self.resemblances]
            exact = [0, 0, 0]
        masks = [sum(1 << i for i, letter in enumerate(row) if letter) for row in (loose, exact)]
        row = self.readings.setdefault((*loose, *masks), len(self.readings))
        return int(row << bits.READING_SHIFT)


def build(data: UnicodeData) -> dict[str, object]:
    builder = Builder(data)
    entries: dict[int, int] = {}
    expansions: list[int] = []
    numbers = []
    for point in range(0x110000):
        if data.category[point] in ("Cn", "Co", "Cs") and point not in data.ignorable:
            cells = [point | bits.SYMBOL | (bits.EMOJI if point in data.pictographic else 0)]
        else:
            cells = builder.cells(point)
        assert 1 <= len(cells) <= len(chr(point).encode(errors="surrogatepass")), hex(point)
        cell = cells[0]
        if len(cells) > 1:
            cell = bits.EXPANSION | len(expansions)
            expansions += [*cells, 0]
        elif cell & bits.ROLES in (bits.INVISIBLE, bits.JOINER, bits.DECORATION):
            cell |= point  # The base is unused, and this lets neighbours share an entry.
        numbers.append(entries.setdefault(add(cell, -point, bits.BASE), len(entries)))
    assert len(builder.readings) <= 1 << (63 - bits.READING_SHIFT)

    flags = [0] * 26
    for first, second in data.flags:
        flags[first - REGIONAL_A] |= 1 << (second - REGIONAL_A)
    runs = [(number, len(list(run))) for number, run in groupby(numbers)]
    return {
        "unicode": VERSION,
        "run_lengths": [length for _, length in runs],
        "run_entries": [number for number, _ in runs],
        "entries": list(entries),
        "expansions": expansions,
        "readings": list(builder.readings),
        "flags": flags,
    }


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    table = build(UnicodeData(Path(sys.argv[1]), Path(sys.argv[2])))
    lines = [f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in table.items()]
    (PACKAGE / "data" / "characters.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
