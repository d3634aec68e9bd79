"""Spam inside ordinary text is not ham. The samples are model-written."""

import os
import random

import pytest

from benchmarks import padding, trials
from streamfilter import Classifier
from streamfilter.model import Model, encode_rows
from streamfilter.records import MIXED, SURE
from streamfilter.settings import Settings
from streamfilter.weights import STRONGEST_PART
from tests.model.support import labelled

HAM = "lunch home today mum dinner train late sorry meeting office garden weekend film tired shop"
HAM += " school bus coffee walk rain book sleep early kitchen brother holiday ticket doctor park"
SPAM = "claim cash prize winner urgent bonus jackpot voucher offer"
FILLER = f"{HAM} {' '.join(reversed(HAM.split()))}"


def examples():
    rng = random.Random(0)
    for label, words in [("ham", HAM), ("spam", SPAM)] * 150:
        yield label, " ".join(rng.sample([*words.split(), "the", "you", "now", "for"], 7))


def trained(tenant=None, **settings):
    model = Classifier(**settings)
    for label, text in examples():
        model.learn({"text": text, "site": tenant}, label)
    return model


@pytest.fixture(scope="module")
def model():
    return trained(min_confidence=0.6)  # Only a part can make these unsure.


@pytest.mark.parametrize("template", ["{0} {1}", "{1} {0}", "{0} {1} {0}", "{0} <!-- {1} -->"])
def test_padded_spam_is_mixed_and_the_explanation_shows_the_part(model, template):
    why = model.explain(template.format(FILLER, SPAM))
    assert (why.verdict.label, why.verdict.guess, why.verdict.reason) == ("unsure", "ham", "mixed")
    assert why.evidence[0].text == f"[part: {SPAM}]"


@pytest.mark.parametrize("tenant", [None, "a"])
def test_spam_does_not_pass_just_for_being_as_short_as_the_ham(tenant):
    rng, model = random.Random(0), Classifier(tenant_field="site", min_confidence=0.5)
    words = HAM.split()
    for _ in range(200):
        model.learn(" ".join(rng.sample(words[:20], rng.choice([2, 3]))), "ham", site=tenant)
        model.learn(" ".join(rng.sample(words[10:], 12)), "spam", site=tenant)
    short = [model.classify(f"{word} {words[12]}", site=tenant) for word in words[20:]]
    assert "mixed" in [each.reason for each in short] and "ham" not in [v.label for v in short]
    assert model.classify(f"{words[0]} {words[12]}", site=tenant).label == "ham"


def test_a_stray_word_of_spam_is_not_a_part(model):
    assert model.classify(f"{FILLER} offer").label == "ham"


def test_the_strength_that_is_mixed_follows_the_examples_of_ham():
    rng, settings = random.Random(0), Settings()
    texts = [" ".join(rng.sample(words.split(), 7)) for words in [HAM, SPAM] * 150]
    examples, message = labelled(settings, texts, [0, 1] * 150), f"{FILLER} {SPAM}"
    weights, reasons = Model(settings).learn(examples), []
    for part in 0, STRONGEST_PART:
        model = Model(settings)
        model.count(examples, [each._replace(part=part) for each in weights])
        reasons += model.judge(encode_rows(settings, [{"text": message}])).reason.tolist()
    assert reasons == [MIXED, SURE]


def test_one_ham_that_quotes_spam_does_not_let_padding_through():
    model = trained()
    model.learn(
        f"{' '.join(HAM.split()[::2])} {' '.join(f'w{n}' for n in range(40))} {SPAM}", "ham"
    )
    assert model.classify(f"{FILLER} {SPAM}").reason == "mixed"


def test_a_label_on_the_whole_outranks_its_part_but_a_copy_cannot_add_one():
    model = trained()
    model.learn(FILLER, "ham")
    assert model.classify(f"{FILLER} {SPAM}").label != "ham"
    model.learn(f"{SPAM} {FILLER}", "ham", id="quoted")
    verdict = model.classify(f"{SPAM} {FILLER}")
    assert (verdict.label, verdict.like) == ("ham", "quoted")


def test_a_part_goes_by_the_tenants_own_examples():
    model = trained("a", tenant_field="site")
    for words, label in (FILLER, "ham"), ("something else", "spam"):
        model.learn({"text": words, "site": "b"}, label)
    verdicts = model.classify_many([{"text": f"{FILLER} {SPAM}", "site": site} for site in "ab"])
    assert [verdict.reason == "mixed" for verdict in verdicts] == [True, False]


def test_the_textbook_model_has_no_parts():
    assert trained(event_model="textbook").classify(f"{FILLER} {SPAM}").reason != "mixed"


@pytest.mark.skipif("STREAMFILTER_CORPORA" not in os.environ, reason="needs the corpora")
@pytest.mark.parametrize("name", ["sms", "youtube", "sms_zh"])
def test_padding_on_real_messages(name):
    folder = trials.corpora_folder()
    corpora = trials.load_all(folder) + trials.load_all(folder, "harder")
    shares = padding.padding_shares(padding.folds_of(next(c for c in corpora if c.name == name)))
    assert shares["All"] <= 0.08 and shares["Ham mixed"] <= 0.01
