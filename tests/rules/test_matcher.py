"""Which rule decides a message. The samples are model-written."""

import random

import numpy as np
import pytest

from benchmarks.disguises import DISGUISES, MARKUPS
from streamfilter.rules.matcher import RuleSet
from streamfilter.rules.rule import new_rule
from streamfilter.text import tokenize


def decide(rules, text="", tenant="", now=0, **fields):
    rules = rules if isinstance(rules, RuleSet) else RuleSet(rules)
    columns = {name: [value.encode()] for name, value in fields.items()}
    return rules.match([text.encode()], columns, [tenant.encode()], now).get(0)


@pytest.mark.parametrize(
    "text",
    [
        "example.com",
        "see HTTPS://a.b.Example.COM:8080/x?y now",
        "jo@example.com",
        "http://bank.org@example.com/",
        "example[.]com",
        "ex%61mple.com",
        '<a href="//example.com">here</a>',
        "<!-- example.com -->",
        "https://other.org/?to=https%3A%2F%2Fexample.com",
        "请访问example.com领取",
        "http://evil.org,http://example.com",
        "https://www.a.org/b,https://www.example.com/c",
    ],
)
def test_a_domain_matches_its_hosts(text):
    assert decide([new_rule("spam", domain="example.com")], text)


@pytest.mark.parametrize(
    "text",
    [
        "notexample.com",
        "my-example.com",
        "my_example.com",
        "example.com.evil.org",
        "example.community",
        "http://example.com@evil.org",
        "http://example.com:pw@evil.org",
        "evil.org/example.com",
        "exаmple.com",
        "examp1e.com",
        "exámple.com",
        "an example com",
    ],
)
def test_a_domain_does_not_match_a_look_alike(text):
    assert not decide([new_rule("spam", domain="example.com")], text)


@pytest.mark.parametrize("domain", ["пример.рф", "bücher.de", "例え.jp", "उदाहरण.com", "192.0.2.7"])
def test_a_domain_matches_in_unicode_and_in_punycode(domain):
    rule = new_rule("spam", domain=domain)
    assert decide([rule], f"at {domain} now") == decide([rule], f"at {rule.value}/x") == rule


@pytest.mark.parametrize("name", sorted({*DISGUISES, *MARKUPS} - {"even gaps"}))
def test_a_phrase_matches_in_disguise(name):
    text = (DISGUISES | MARKUPS)[name]("please claim your free prize now", random.Random(1))
    assert decide([new_rule("spam", phrase="Your FREE prize")], text)


@pytest.mark.parametrize(
    ("phrase", "text", "matches"),
    [
        ("free prize", "free, prize!", True),
        ("free prize", "free🔥prize", True),
        ("free prize", "free big prize", False),
        ("free prize", "prize free", False),
        ("free prize", "carefree prizes", False),
        ("a b c d e", "x a b c d e", True),
        ("one two three", "one two one two three", True),
        ("one two three", "one two", False),
        ("v1agra", "cheap viagra", True),
        ("免费领取", "快来免费领取吧", True),
        ("free prize", "<p hidden>free prize", True),
        ("free prize", "ordinary words " * 70_000 + "free prize", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_phrase_is_consecutive_words(phrase, text, matches):
    assert bool(decide([new_rule("spam", phrase=phrase)], text)) == matches


def test_a_field_matches_its_exact_value():
    rules = RuleSet([new_rule("ham", field="sender=alice")])
    assert rules.fields == ("sender",) and rules.watch is None
    assert decide(rules, sender="alice")
    assert not (decide(rules, sender="Alice") or decide(rules, "alice", other="alice"))


def test_the_order_among_rules_that_disagree():
    sender, banned = new_rule("ham", field="sender=a"), new_rule("spam", field="ip=1")
    allowed, blocked = new_rule("ham", domain="good.org"), new_rule("spam", phrase="free prize")
    rules = [sender, banned, allowed, blocked]
    assert decide(rules, "good.org") == allowed
    assert decide(rules, "good.org free prize") == blocked
    assert decide(rules, "free prize", sender="a") == sender
    assert decide(rules, "good.org", sender="a", ip="1") == banned


def test_the_narrowest_domain_speaks_for_its_host_alone():
    wide, narrow = new_rule("spam", domain="blogs.org"), new_rule("ham", domain="our.blogs.org")
    assert decide([wide, narrow], "www.our.blogs.org") == narrow
    assert decide([wide, narrow], "our.blogs.org their.blogs.org") == wide
    assert decide([wide, narrow], "their.blogs.org our.blogs.org") == wide


@pytest.mark.parametrize(
    "text",
    ["<!-- good.org -->", "ɢood.org", "good[.]org", "so good. Org", "<i hidden>order shipped</i>"],
)
def test_what_is_concealed_does_not_allow(text):
    for label in ("ham", "spam"):
        rules = [new_rule(label, domain="good.org"), new_rule(label, phrase="order shipped")]
        assert bool(decide(rules, text)) == (label == "spam")


def test_a_tenant_has_its_own_rules_in_place_of_the_shared():
    shared = new_rule("spam", domain="a.io")
    own = new_rule("ham", domain="a.io", tenant="t", expires=100)
    assert decide([shared, own], "a.io", "t", 99) == own
    assert decide([shared, own], "a.io", "t", 100) == shared
    assert decide([shared, own], "a.io", "u") == decide([shared, own], "a.io") == shared
    assert not decide([own], "a.io", "u")
    assert RuleSet([own]).match([b"a.io"], {}, None, 0) == {}


def test_rules_are_replaced_and_removed():
    first, alike = new_rule("spam", phrase="free prize"), new_rule("spam", phrase="frée prize")
    field = new_rule("spam", field="f=1")
    rules = RuleSet([first, alike, field])
    rules.add([first._replace(label="ham")])
    assert len(rules) == 3 and decide(rules, "free prize") == alike
    rules.remove([alike.id, field.id, "unknown"])
    assert decide(rules, "free prize").label == "ham"
    rules.remove([first.id])
    assert (len(rules), rules.fields, rules.watch, decide(rules, "free prize")) == (
        0,
        (),
        None,
        None,
    )


@pytest.mark.parametrize("tokenizer", ["default", "words"])
def test_one_pass_gives_the_features_and_the_matches_of_plain_code(tokenizer):
    rng = random.Random(0)
    words = ["".join(rng.sample("bcdfghjkmn", 5)) for _ in range(40)]
    made = [
        new_rule("spam", phrase=" ".join(rng.choices(words, k=rng.randint(2, 4))), tenant=tenant)
        for tenant in rng.choices(["", "t", "u"], k=600)
    ]
    rules = RuleSet()
    for start in range(0, len(made), 50):
        rules.add(made[start : start + 50])
    texts = [" ".join(rng.choices(words, k=rng.randint(0, 8))) for _ in range(300)]
    texts += [" ".join(rule.value for rule in made) * 9]  # More hits and bytes than there is room.
    tenants = rng.choices(["", "t"], k=len(texts))
    data = [text.encode() for text in texts]

    watched = tokenize(data, tokenizer, watch=rules.watch)
    assert np.array_equal(watched.hashes, tokenize(data, tokenizer).hashes)
    matches = rules.match(watched, {}, [tenant.encode() for tenant in tenants], 0)
    for number, (text, tenant) in enumerate(zip(texts, tenants, strict=True)):
        expected = [r for r in made if r.tenant in ("", tenant) and f" {r.value} " in f" {text} "]
        assert matches[number] in expected if expected else number not in matches
    assert 30 < len(matches) < 270


def test_features_without_the_watch_are_refused():
    with pytest.raises(ValueError, match="watch"):
        RuleSet([new_rule("spam", phrase="x")]).match(tokenize([b"x"]), {}, None, 0)
