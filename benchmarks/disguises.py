"""Ways of disguising a text, as spammers do. Model-written."""

import random
import re
import string
import unicodedata
from collections.abc import Callable, Sequence

Disguise = Callable[[str, random.Random], str]


def styled(name: str) -> Disguise:
    """Letters by their Unicode name, where there is one."""
    table = {}
    for letter in string.ascii_uppercase:
        try:
            table[ord(letter)] = table[ord(letter.lower())] = unicodedata.lookup(name % letter)
        except KeyError:
            continue
    return lambda text, rng: text.translate(table)


def swapped(plain: str, fake: str, share: float = 1.0) -> Disguise:
    table = dict(zip(plain, fake, strict=True))
    return lambda text, rng: "".join(table.get(c, c) if rng.random() < share else c for c in text)


def each_word(change: Disguise) -> Disguise:
    return lambda text, rng: re.sub(r"[^\W\d_]+", lambda word: change(word[0], rng), text)


def between(separators: Sequence[str]) -> Disguise:
    return each_word(lambda w, rng: "".join(c + rng.choice(separators) for c in w[:-1]) + w[-1])


def marked(marks: Sequence[str], most: int) -> Disguise:
    return each_word(
        lambda w, rng: "".join(c + "".join(rng.choices(marks, k=rng.randint(1, most))) for c in w)
    )


STYLES = [
    "MATHEMATICAL BOLD SMALL %s",
    "MATHEMATICAL BOLD FRAKTUR CAPITAL %s",
    "MATHEMATICAL DOUBLE-STRUCK SMALL %s",
    "FULLWIDTH LATIN SMALL LETTER %s",
    "CIRCLED LATIN SMALL LETTER %s",
    "PARENTHESIZED LATIN SMALL LETTER %s",
    "SQUARED LATIN CAPITAL LETTER %s",
    "NEGATIVE SQUARED LATIN CAPITAL LETTER %s",
    "NEGATIVE CIRCLED LATIN CAPITAL LETTER %s",
    "LATIN LETTER SMALL CAPITAL %s",
    "MODIFIER LETTER SMALL %s",
    "REGIONAL INDICATOR SYMBOL LETTER %s",
]
INVISIBLES = "\u200b\u2062\u00ad\ufeff\u034f\ufe0f\u3164\u200d\u2066\u202e\U000e0041\U000e0100\0"
LATIN, CYRILLIC = "aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ"
DISGUISES: dict[str, Disguise] = {
    **{name % "A": styled(name) for name in STYLES},
    "invisible": between(INVISIBLES),
    "zalgo": marked([chr(point) for point in range(0x300, 0x370)], 5),
    "struck through": marked("\u0336", 1),
    "accents": swapped("aeiouycnsl", "áëîøùýçñšł", 0.6),
    "Cyrillic": swapped(LATIN + "isj", CYRILLIC + "іѕј"),
    "some Cyrillic": swapped(LATIN, CYRILLIC, 0.4),
    "Latin": swapped(CYRILLIC, LATIN),
    "Greek": swapped("aoipvuktABEHIKMNOPTXYZ", "αοιρνυκτΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"),
    "Armenian": swapped("ohnugq", "օհոսցզ"),
    "Lisu": lambda text, rng: swapped("ABCDEFGHIJKLMNOPRSTUVWXYZ", "ꓮꓐꓚꓓꓰꓝꓖꓧꓲꓙꓗꓡꓟꓠꓳꓑꓣꓢꓔꓴꓦꓪꓫꓬꓜ")(
        text.upper(), rng
    ),
    "fancy": swapped("abehikmnoprtuwxy", "αвєнιкмησρятυωχу"),
    "dots": between("."),
    "mixed separators": between([".", "-", "*", "_", "🔥", "~~"]),
    "wide gaps": lambda text, rng: " ".join(text),
    "even gaps": between(" "),
    "some words spaced": each_word(lambda w, rng: " ".join(w) if len(w) > 4 else w),
    "spaced dashes": between([" - "]),
    "syllables": each_word(lambda w, rng: "-".join(re.findall("..?", w))),
    "leetspeak": swapped("aeios", "43105"),
    "some leetspeak": swapped("aeios", "@310$", 0.5),
    "tags": between(["<b></b>", "<!-- x -->", "</span>"]),
    "entities": lambda text, rng: "".join(f"&#{ord(c)};" for c in text),
    "reversed": lambda text, rng: f"\u202e{text[::-1]}\u202c",
}
