"""Making rules from what an operator types."""

import subprocess
import sys

import pytest

from streamfilter.errors import InputError
from streamfilter.policy.entries import rule_for
from streamfilter.rules.rule import new_rule


@pytest.mark.parametrize(
    ("given", "value"),
    [
        (" Example.COM. ", "example.com"),
        ("*.example.com", "example.com"),
        ("https://example.com/", "example.com"),
        ("@example.com", "example.com"),
        ("Пример.рф", "xn--e1afmkfd.xn--p1ai"),
        ("192.0.2.7", "192.0.2.7"),
    ],
)
def test_a_domain_is_normalised(given, value):
    rule = new_rule("spam", domain=given)
    assert (rule.kind, rule.value, rule.id) == ("domain", value, new_rule("ham", domain=value).id)


def test_a_field_is_a_pair_or_has_an_equals_sign():
    rule = new_rule("ham", field="token=a=b")
    assert rule == new_rule("ham", field=("token", "a=b"))
    assert (rule.kind, rule.field, rule.value) == ("field", "token", "a=b")


def test_the_id_follows_the_tenant_and_what_is_matched():
    same = new_rule("spam", phrase="Free  prize"), new_rule("ham", phrase="free prize", expires=5)
    assert same[0].id == same[1].id
    different = [
        new_rule("spam", phrase="a.io"),
        new_rule("spam", domain="a.io"),
        new_rule("spam", domain="a.io", tenant="t"),
        new_rule("spam", field="f=a.io"),
        new_rule("spam", field="g=a.io"),
    ]
    assert len({rule.id for rule in different}) == len(different)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "exactly one"),
        ({"domain": "a.io", "phrase": "b"}, "exactly one"),
        ({"field": "sender"}, "name and a value"),
        ({"field": "=x"}, "name and a value"),
        ({"field": "f=" + "x" * 1001}, "up to 1,000"),
        ({"domain": "example.com/page"}, "path"),
        *(({"domain": bad}, "not a domain") for bad in ("", "com", "a b.io", "a..io", "1.2.3")),
        ({"domain": "a." * 200 + "io"}, "not a domain"),
        *(({"phrase": bad}, "needs a word") for bad in ("", " !!! 🎉", "<b>")),
        ({"phrase": "x" * 201}, "up to 200"),
        ({"phrase": "half \ud83d"}, "UTF-8"),
        ({"phrase": "x", "expires": -1}, "milliseconds"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        new_rule("spam", **given)


def test_making_a_rule_does_not_load_numba():
    code = "import sys, streamfilter.rules.rule; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "condition",
    [
        {"field": {"a": "b"}},
        {"field": ("a", None)},
        {"domain": ["a.com"]},
        {"phrase": 5},
        {"phrase": "win", "seconds": "5"},
    ],
)
def test_a_value_of_the_wrong_type_is_refused(condition):
    with pytest.raises(InputError):
        rule_for("spam", **condition)


def test_rules_that_match_the_same_have_one_id():
    ids = [new_rule("spam", phrase=p).id for p in ("win a prize", "Win, a prize!", "win a price")]
    assert ids[0] == ids[1] != ids[2]
    assert new_rule("spam", field=("user", 7.0)).id == new_rule("spam", field="user=7").id
    assert new_rule("spam", phrase="ⓕⓡⓔⓔ").id != new_rule("spam", phrase="ⓒⓐⓢⓗ").id
