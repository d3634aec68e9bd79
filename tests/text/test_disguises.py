"""Disguises come off, leave a feature behind, and ordinary text is left alone. Model-written."""

import json
import os
import random
import re
import string
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from streamfilter.text import FAMILY_SHIFT, Family, describe, locate, tokenize

SPAM = "claim your free prize now"


def features(text):
    return set(tokenize([text.encode()]).hashes.tolist())


def words(text):
    return {feature for feature in features(text) if feature >> FAMILY_SHIFT == Family.WORD}


def disguises(text):
    spans = [span for span in locate(text) if span.hash >> FAMILY_SHIFT == Family.DISGUISE]
    return {describe(text, span).strip("[]") for span in spans}


def assert_undone(disguised, plain, *names):
    assert disguises(disguised) == set(names)
    kept = {f for f in features(disguised) if f >> FAMILY_SHIFT != Family.DISGUISE}
    assert kept == features(plain)


def styled(name):
    """Letters by their Unicode name, where there is one."""
    table = {}
    for letter in string.ascii_uppercase:
        try:
            table[ord(letter)] = table[ord(letter.lower())] = unicodedata.lookup(name % letter)
        except KeyError:
            continue
    return lambda text, rng=None: text.translate(table)


def swapped(plain, fake, share=1.0):
    table = dict(zip(plain, fake, strict=True))
    return lambda text, rng: "".join(table.get(c, c) if rng.random() < share else c for c in text)


def each_word(change):
    return lambda text, rng: re.sub(r"[^\W\d_]+", lambda word: change(word[0], rng), text)


def between(separators):
    return each_word(lambda w, rng: "".join(c + rng.choice(separators) for c in w[:-1]) + w[-1])


def marked(marks, most):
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
DISGUISES = {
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


@pytest.mark.parametrize("name", STYLES)
def test_styled_alphabets(name):
    plain = SPAM.upper() if "FRAKTUR CAPITAL" in name else SPAM
    assert_undone(styled(name)(SPAM), plain, "styled letters")


@pytest.mark.parametrize("invisible", INVISIBLES)
def test_invisible_characters(invisible):
    assert_undone(f"cl{invisible}aim your fr{invisible}ee prize now", SPAM, "invisible characters")


def test_every_format_character_and_mark_leaves_a_word_whole():
    # Newer Pythons know characters that the table does not.
    data = unicodedata if unicodedata.unidata_version <= "15.1.0" else unicodedata.ucd_3_2_0
    for point in range(0x20000):
        if data.category(chr(point)) in ("Cf", "Mn", "Me"):
            assert words("claim") <= words(f"cl{chr(point)}aim"), hex(point)


@pytest.mark.parametrize(
    ("disguised", "plain", "name"),
    [
        ("сlаim yоur frее рrizе nоw", SPAM, "look-alike letters"),
        ("clαιm yουr free ρrize nοw", SPAM, "look-alike letters"),
        ("CLAΙΜ ΥΟUR PRІZЕ", "CLAIM YOUR PRIZE", "look-alike letters"),
        ("get а сору today", "get a copy today", "look-alike letters"),
        ("ꓚꓡꓮꓲꓟ ꓠꓳꓪ", "claim now", "look-alike letters"),
        ("зapaбoтoк в ceти бeз влoжeний", "заработок в сети без вложений", "look-alike letters"),
        ("вынеси cop из избы", "вынеси сор из избы", "look-alike letters"),
        ("3аработок на д0му", "заработок на дому", "leetspeak"),
        ("κέρδισε δώρo τώρα", "κέρδισε δώρο τώρα", "look-alike letters"),
        ("c̶l̶a̶i̶m̶ n̲o̲w̲", "claim now", "stacked marks"),
        ("c l a i m your f.r.e.e p-r-i-z-e now", SPAM, "spaced letters"),
        ("c l a i m f.r.e.e", "claim free", "spaced letters"),
        ("f*r_e.-e p🔥r🔥i🔥z🔥e", "free prize", "spaced letters"),
        (" ".join("win a prize or go"), "win a prize or go", "spaced letters"),
        ("f - r - e - e g - i - f - t", "free gift", "spaced letters"),
        ("б е с п л а т н о сегодня", "бесплатно сегодня", "spaced letters"),
        ("免*费*领*取", "免费领取", "spaced letters"),
        ("cl-aim yo*ur fr🔥ee pr.i.ze now", SPAM, "spaced letters"),
        ("v o.u-c - h e*r now", "voucher now", "spaced letters"),
        ("fr33 pr1ze", "free prize", "leetspeak"),
        ("ca11 n0w f0r ca$h", "call now for cash", "leetspeak"),
        ("cheap v1agra here", "cheap viagra here", "leetspeak"),
        ("claim \u202eezirp eerf\u202c now", "claim free prize now", "reversed text"),
        ("fr<b></b>ee pr<!-- x -->ize", "free prize", "invisible characters"),
    ],
)
def test_a_disguise_becomes_the_plain_text_and_one_feature(disguised, plain, name):
    assert_undone(disguised, plain, name)


def test_disguises_on_top_of_each_other():
    names = "styled letters", "spaced letters", "look-alike letters"
    assert_undone("𝐜.𝐥.а.𝐢.𝐦 now", "claim now", *names)


@pytest.mark.parametrize("name", DISGUISES)
def test_the_words_are_recovered(name):
    plain = "claim your free prize now"
    assert words(plain) <= words(DISGUISES[name](plain, random.Random(1)))


def test_stretched_words():
    assert words("free now") <= words("freeeee NOoow")


def test_a_spaced_word_after_the_article():
    assert words("free") <= words("win a f r e e prize")


@pytest.mark.parametrize(
    "text",
    [
        "plan a b or c",
        "y r u late? I'm a bit lost",
        "made in the U.S.A. in 1 2 3 4 steps, v1.2.3.4",
        "c u 2nite b4 8, gr8 m8, only 150p",
        "write to jo@example.com or see http://t.co/a1b3c",
        "20 m² on the 1º floor, ﬁne™",
        "а я с сором у оврага",
        "ура",
        "a well-known e-mail about a follow-up that we can talk over at lunch",
        "купил iPhone с чехлом, а HP не взял",
        "ο καφές και το νερό",
        "می\u200cخواهم بروم",
        "क्\u200dष और শ্র\u200cম",
        "สวัสดี\u200bครับ",
        "你好，世界！（测试）",
        "👩\u200d❤\ufe0f\u200d👨 1\ufe0f\u20e3 👍🏽 🇫🇷🇩🇪 ok❤\ufe0f",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "Được rồi, küçük İstanbul",
        "<b>bold</b> move\ufeff",
    ],
)
def test_ordinary_text_raises_no_suspicion(text):
    assert disguises(text) == set()


@pytest.mark.parametrize(("foreign", "latin"), [("сор", "cop"), ("ΚΑΙ", "KAI"), ("🇺🇸", "us")])
def test_chance_likeness_is_not_a_disguise(foreign, latin):
    assert not features(foreign) & words(latin)


def caught(training, texts):
    """Which texts a plain naive Bayes, trained on some rows, calls spam."""
    hashes, offsets = tokenize([row["text"].encode() for row in training])
    is_spam = np.array([row["label"] == "spam" for row in training])
    known, index = np.unique(hashes, return_inverse=True)
    in_spam = np.repeat(is_spam, np.diff(offsets))
    spam, ham = (np.bincount(index, side) + 0.1 for side in (in_spam, ~in_spam))
    weights = np.log(spam / spam.sum()) - np.log(ham / ham.sum())

    hashes, offsets = tokenize([text.encode() for text in texts])
    at = np.minimum(known.searchsorted(hashes), len(known) - 1)
    sums = np.r_[0, np.cumsum(weights[at] * (known[at] == hashes))]
    return np.diff(sums[offsets]) + np.log(is_spam.sum() / (~is_spam).sum()) > 0


@pytest.mark.parametrize("corpus", ["sms", "youtube", "telegram_ru"])
def test_disguised_spam_is_caught_by_a_model_of_plain_text(corpus):
    if "STREAMFILTER_CORPORA" not in os.environ:
        pytest.skip("STREAMFILTER_CORPORA is not set")
    path = Path(os.environ["STREAMFILTER_CORPORA"], "text", f"{corpus}.jsonl")
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    training = [row for row in rows if row["fold"] > 1]
    spam = [row["text"] for row in rows if row["fold"] <= 1 and row["label"] == "spam"]
    plain = caught(training, spam).sum()
    rng = random.Random(0)
    shares = {
        name: round(float(caught(training, [change(t, rng) for t in spam]).sum() / plain), 3)
        for name, change in DISGUISES.items()
    }
    print(corpus, shares)
    assert {name: share for name, share in shares.items() if share < 0.95} == {}
