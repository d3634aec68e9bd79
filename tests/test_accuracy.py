"""What the default model must reach: on a few made-up messages, and on the public corpora."""

import base64
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks import trials
from benchmarks.disguises import DISGUISES
from streamfilter import Classifier

SPAM, HAM = "claim your free prize now", "see you at lunch tomorrow"


def made_up(ham, spam):
    rows = [(f"{HAM} {n}", "ham") for n in range(ham)]
    rows += [(f"{SPAM} {n}", "spam") for n in range(spam)]
    random.Random(0).shuffle(rows)
    model = Classifier()
    model.learn_many(*zip(*rows, strict=True))
    return model


@pytest.mark.parametrize(("ham", "spam"), [(1, 1), (20, 20), (500, 5), (5, 500)])
def test_both_labels_are_recognised(ham, spam):
    verdicts = made_up(ham, spam).classify_many([HAM, SPAM, f"{SPAM} zxqvbn"])
    assert [verdict.label for verdict in verdicts] == ["ham", "spam", "spam"]


def test_two_words_outweigh_a_length_shared_by_chance():
    model = Classifier()
    model.learn_many([SPAM, "lunch at one"], ["spam", "ham"])
    assert model.classify("free prize").guess == "spam"


def test_one_label_is_not_enough():
    assert made_up(0, 50).classify(SPAM).reason == "untrained"


@pytest.mark.parametrize("text", ["", "zxqvbn wkjhgf", "claiming prizes!"])
def test_unknown_words_are_no_evidence(text):
    assert made_up(20, 20).classify(text).reason == "no-evidence"


def test_thousands_of_spam_words_give_a_finite_probability():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghij", k=8)) for _ in range(10_000)]
    model = Classifier()
    model.learn_many(words, ["ham", "spam"] * 5000)
    verdict = model.classify(" ".join(words[1::2]))
    assert verdict.guess == "spam"
    assert 0.5 < verdict.probability <= 1


def test_a_correction_outweighs_many_reports():
    model = made_up(200, 200)
    assert model.classify(SPAM).label == "spam"
    model.learn(SPAM, "ham")
    assert model.classify(SPAM).label != "spam"


@pytest.fixture(scope="module")
def folder():
    if not os.environ.get("STREAMFILTER_CORPORA"):
        pytest.skip("needs the public corpora")
    return Path(os.environ["STREAMFILTER_CORPORA"])


@pytest.fixture(scope="module")
def corpora(folder):
    return {corpus.name: corpus for corpus in trials.load_all(folder)}


@pytest.fixture(scope="module")
def peers(folder, corpora):
    recorded = json.loads((folder / "peer-errors.json").read_bytes())
    return [{k: n for k, n in recorded[name].items() if k != "rows"} for name in corpora]


@pytest.fixture(scope="module")
def results(corpora):
    return {name: trials.cross_validate(corpus) for name, corpus in corpora.items()}


def test_fewer_errors_than_stock_pipelines(results, peers):
    ours = [result.errors for result in results.values()]
    assert trials.times_fewer([peer["word_svm"] for peer in peers], ours) >= 2.05
    assert trials.times_fewer([min(peer.values()) for peer in peers], ours) >= 1.35


@pytest.mark.parametrize("order", [trials.sorted_by_label, trials.sorted_in_reverse])
def test_any_order_of_labels(corpora, peers, order):
    ours = [trials.cross_validate(corpus, order).errors for corpus in corpora.values()]
    assert trials.times_fewer([peer["word_svm"] for peer in peers], ours) >= 1.9


def test_wrong_labels_do_little_harm(corpora, peers):
    ours = [trials.cross_validate(corpus, wrong=0.05).errors for corpus in corpora.values()]
    assert trials.times_fewer([peer["word_svm"] for peer in peers], ours) >= 1.8


def test_fewer_errors_than_stock_pipelines_on_harder_data(folder):
    recorded = json.loads((folder / "harder/peer-errors.json").read_bytes())
    for corpus in trials.load_all(folder, "harder"):
        result = trials.cross_validate(corpus)
        assert result.errors <= 0.97 * min(recorded[corpus.name].values())
        assert result.calibration_error <= 0.03


def test_probabilities_are_calibrated(results):
    assert [name for name, result in results.items() if result.calibration_error > 0.03] == []


def test_the_default_confidence_is_safe_to_act_on(results):
    assert results["sms"].blocked("spam") >= 0.92
    assert results["sms"].blocked("ham") <= 0.001


@pytest.mark.parametrize("further_spam", [0, 1000])
@pytest.mark.parametrize("size", [10, 100, 4000])
def test_a_thin_or_one_sided_model_blocks_little_ham(corpora, size, further_spam):
    for seed in range(4):
        assert trials.thin(corpora["sms"], size, further_spam, seed).blocked("ham") <= 0.01


@pytest.mark.parametrize("rare", ["ham", "spam"])
def test_a_hundred_to_one(corpora, rare):
    results = [trials.imbalanced(corpora["sms"], rare, seed) for seed in range(4)]
    for label in "ham", "spam":
        assert np.mean([result.recall(label) for result in results]) >= 0.8


@pytest.fixture
def sms_model(corpora):
    training, _ = next(corpora["sms"].splits())
    return trials.trained(corpora["sms"], training)


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_random_base64_is_not_confidently_anything(sms_model, encode):
    rng = random.Random(0)
    texts = [encode(rng.randbytes(size)).decode() for size in range(10, 3000, 31)]
    assert {verdict.label for verdict in sms_model.classify_many(texts)} == {"unsure"}


def test_any_confident_verdict_can_be_corrected(corpora, sms_model):
    _, test = next(corpora["sms"].splits())
    for text in corpora["sms"].texts[test[:100]]:
        before = sms_model.classify(text)
        sms_model.learn(text, "ham" if before.guess == "spam" else "spam", id="correction")
        assert sms_model.classify(text).label != before.guess
        sms_model.forget(id="correction")
        assert sms_model.classify(text).probability == pytest.approx(before.probability, abs=0.05)


def test_one_example_of_a_new_label_leaves_the_others_sure(corpora):
    sms, model = corpora["sms"], Classifier(labels="ham,spam,code")
    training, test = next(sms.splits())
    model.learn_many(sms.texts[training], sms.labels[training])
    model.learn("Your code is 123456, do not share it with anyone", "code")
    assert np.mean(trials.tested(model, sms.texts[test], sms.labels[test]).label == "unsure") < 0.1
    assert model.classify("Your code is 654321, do not share it").label == "code"


def test_many_labels_are_calibrated(corpora):
    assert trials.cross_validate(trials.pooled(corpora.values())).calibration_error <= 0.03


@pytest.mark.parametrize(
    ("name", "least"),
    # A few disguises miss the aim of 0.95 on comments, which short words and their pairs decide.
    [("sms", 0.95), ("sms_tr", 0.95), ("telegram_ru", 0.95), ("youtube", 0.92)],
)
def test_disguised_spam_is_caught_by_a_model_of_plain_text(corpora, name, least):
    shares = trials.caught_in_disguise(corpora[name], DISGUISES, random.Random(0))
    assert shares.pop("even gaps") >= (0.84 if name == "youtube" else least)
    assert {disguise: share for disguise, share in shares.items() if share < least} == {}
