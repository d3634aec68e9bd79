"""Disguises come off, leave a feature behind, and ordinary text is left alone. Model-written."""

import random
import unicodedata

import pytest

from benchmarks.disguises import DISGUISES, INVISIBLES, STYLES, styled
from streamfilter.text import FAMILY_SHIFT, SPACED_LETTERS, Family, describe, locate, tokenize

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


@pytest.mark.parametrize("name", STYLES)
def test_styled_alphabets(name):
    plain = SPAM.upper() if "FRAKTUR CAPITAL" in name else SPAM
    assert_undone(styled(name)(SPAM, None), plain, "styled letters")


@pytest.mark.parametrize("invisible", INVISIBLES)
def test_invisible_characters(invisible):
    assert_undone(f"cl{invisible}aim your fr{invisible}ee prize now", SPAM, "invisible characters")


def test_every_format_character_and_mark_leaves_a_word_whole():
    # Newer Pythons know characters that the table does not.
    data = unicodedata if unicodedata.unidata_version <= "15.1.0" else unicodedata.ucd_3_2_0
    for point in range(0x20000):
        if {each.category(chr(point)) for each in (data, unicodedata)} <= {"Cf", "Mn", "Me"}:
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
        ("cl-aim yo*ur fr·ee pr.i.ze now", SPAM, "spaced letters"),
        ("v o.u-c - h e*r now", "voucher now", "spaced letters"),
        ("【f】【r】【e】【e】 【g】【i】【f】【t】 now", "free gift now", "spaced letters"),
        ("fーrーeーe gift", "free gift", "spaced letters"),
        ("fr\u200aee pri\u2009ze", "free prize", "invisible characters"),
        ("₣ɽɇɇ ₵₳₴ⱨ ₦ø₩", "free cash now", "look-alike letters"),
        ("千尺乇乇 匚卂丂卄 ₦500", "free cash ₦500", "look-alike letters"),
        ("fr33 pr1ze", "free prize", "leetspeak"),
        ("ca11 n0w f0r ca$h", "call now for cash", "leetspeak"),
        ("cheap v1agra here", "cheap viagra here", "leetspeak"),
        ("claim \u202eezirp eerf\u202c now", "claim free prize now", "reversed text"),
        ("fr<b></b>ee pr<!---->ize", "free prize", "invisible characters"),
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
        "请带ＰＰＴ，选A、B、C、D",
        "ｉＰｈｏｎｅとコーヒー",
        "几千尺，山口工，这里有几千人",
        "₦500, ₱20, 30₴ or 50¢",
        "thin\u2009spaces\u2009only",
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


def test_a_run_on_word_has_its_guesses_but_no_pairs_capitals_or_edges():
    found = features(" ".join("ClaimYourFreePrize") + "!")
    assert words("claim free prize") <= found and SPACED_LETTERS in found
    families = [feature >> FAMILY_SHIFT for feature in found]
    assert [families.count(each) for each in (Family.PAIR, Family.CASED, Family.EDGE)] == [0, 0, 1]
