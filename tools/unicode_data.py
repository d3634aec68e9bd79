"""Reads the files of the Unicode Character Database that the character table is built from."""

import json
from collections.abc import Iterator
from pathlib import Path

VERSION = "15.0.0"


class UnicodeData:
    """Properties by code point, independent of the Python that runs this."""

    def __init__(self, folder: Path, confusables: Path) -> None:
        self._folder = folder
        if VERSION not in (folder / "Scripts.txt").read_text("utf-8").partition("\n")[0]:
            raise SystemExit(f"{folder} does not hold Unicode {VERSION}")
        self.category = self._values("extracted/DerivedGeneralCategory.txt")
        self.script = self._values("Scripts.txt")
        self.line_break = self._values("LineBreak.txt")
        self.ignorable = self._having("DerivedCoreProperties.txt", "Default_Ignorable_Code_Point")
        self.upper = self._having("DerivedCoreProperties.txt", "Uppercase")
        self.space = self._having("PropList.txt", "White_Space")
        self.selector = self._having("PropList.txt", "Variation_Selector")
        self.pictographic = self._having("emoji/emoji-data.txt", "Extended_Pictographic")
        self.skin_tone = self._having("emoji/emoji-data.txt", "Emoji_Modifier")
        self.folding = {
            int(row[0], 16): _points(row[2])
            for row in self._rows("CaseFolding.txt")
            if row[1] in "CF"
        }
        self.flags = [
            _points(row[0])
            for row in self._rows("emoji/emoji-sequences.txt")
            if row[1] == "RGI_Emoji_Flag_Sequence"
        ]

        self.name: dict[int, str] = {}
        self.digit: dict[int, int] = {}
        self.other_case: dict[int, int] = {}
        self.canonical: dict[int, list[int]] = {}
        self.compatible: dict[int, list[int]] = {}
        for row in self._rows("UnicodeData.txt"):
            point = int(row[0], 16)
            self.name[point] = row[1]
            if row[8].isdigit() and row[2] in ("Nd", "No") and (row[7] or "CIRCLED" in row[1]):
                self.digit[point] = int(row[8])
            if row[12] or row[13]:
                self.other_case[point] = int(row[13] or row[12], 16)
            if row[5].startswith("<"):
                self.compatible[point] = _points(row[5].partition(">")[2])
            elif row[5]:
                self.canonical[point] = _points(row[5])

        self._confusable = {
            text.strip("\u200e"): [other["c"].strip("\u200e") for other in others]
            for text, others in json.loads(confusables.read_bytes()).items()
        }

    def confusables(self, point: int) -> set[int]:
        """The single characters that share a prototype with this one, itself included."""
        near = self._confusable.get(chr(point), [])
        texts = {chr(point), *near, *(far for text in near for far in self._confusable[text])}
        return {ord(text) for text in texts if len(text) == 1}

    def _rows(self, file: str) -> Iterator[list[str]]:
        for line in (self._folder / file).read_text("utf-8").splitlines():
            if content := line.partition("#")[0].strip():
                yield [field.strip() for field in content.split(";")]

    def _values(self, file: str) -> dict[int, str]:
        return {point: row[1] for row in self._rows(file) for point in _range(row[0])}

    def _having(self, file: str, name: str) -> set[int]:
        return {point for row in self._rows(file) if row[1] == name for point in _range(row[0])}


def _points(field: str) -> list[int]:
    return [int(digits, 16) for digits in field.split()]


def _range(field: str) -> range:
    first, _, last = field.partition("..")
    return range(int(first, 16), int(last or first, 16) + 1)
