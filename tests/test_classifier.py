import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamfilter import Classifier, InputError, SettingsError
from tests.model.support import TOPICS, topical


@pytest.fixture
def model():
    model = Classifier()
    model.learn_many(["claim your free prize now", "lunch at one"], ["spam", " HAM "])
    return model


def test_every_way_to_give_a_message_gives_one_verdict(model):
    verdict = model.classify("free prize")
    assert verdict.guess == "spam"
    assert (
        model.classify_many(["free prize", b"free prize", {"text": "free prize"}]) == [verdict] * 3
    )
    assert model.classify(text="free prize") == model.explain("free prize").verdict == verdict
    assert pickle.loads(pickle.dumps(verdict)) == verdict
    assert model.classify("free prize \ud83d").guess == "spam"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_as_the_original_would_and_apart_from_it(clone):
    rng, model = np.random.default_rng(1), Classifier(numeric="age", tenant_field="site")
    truth = rng.permutation(80) % 2
    messages = [
        {"text": text, "age": n % 7 + truth[n], "site": "a" * (n % 3)}
        for n, text in enumerate(topical(rng, truth))
    ]
    labels = [model.settings.labels[n] for n in truth]
    model.learn_many(messages[:40], labels[:40])
    model.add_rule("spam", phrase=messages[0]["text"][:40])
    before, other = model.classify_many(messages), clone(model)
    assert other.classify_many(messages) == before
    other.learn_many(messages[40:], labels[40:])
    assert model.classify_many(messages) == before != other.classify_many(messages)
    model.learn_many(messages[40:], labels[40:])
    assert model.classify_many(messages) == other.classify_many(messages)


@pytest.mark.parametrize(
    "settings",
    [{}, {"event_model": "textbook"}, {"tokenizer": "words"}, {"labels": ["ham", "spam", "code"]}],
)
def test_one_text_gets_the_verdict_that_it_gets_in_a_list(settings):
    rng, model = np.random.default_rng(1), Classifier(**settings)
    truth = rng.permutation(90) % len(model.settings.labels)
    examples = topical(rng, truth)
    hidden = f"lunch at home<p hidden>{TOPICS[0]}</p>"
    edges = ["", " ", hidden, "é" * 2048, "ﬃ " * 1024, "a1" * 2048, "win " * 1025, "win \ud83d"]
    texts = [*examples[:9], *edges, *topical(rng, truth[:20], 3)]
    for taught in slice(0), slice(0, 40), slice(40, None):
        model.learn_many(examples[taught], [model.settings.labels[n] for n in truth[taught]])
        assert list(map(model.classify, texts)) == model.classify_many(texts)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.classify, texts * 20)) == model.classify_many(texts) * 20


def test_an_example_is_known_by_its_id_or_its_content(model):
    assert model.learn("lunch at one", "ham") == "duplicate"
    assert model.learn("lunch at one", "ham", id="other") == "learned"
    assert model.learn("dinner", "spam", id="other") == "relabelled"
    model.forget("lunch at one")
    assert model.examples == {"ham": 0, "spam": 2}
    assert model.classify("prize").reason == "untrained"


def test_bad_input_changes_nothing(model):
    with pytest.raises(InputError, match="the labels are ham, spam"):
        model.learn_many(["a", "b"], ["ham", "spma"])
    with pytest.raises(InputError, match="too-large"):
        model.classify_many(["a", "b" * 2_000_000])
    with pytest.raises(InputError, match="none of the filter's fields"):
        model.classify({"body": "a"})
    with pytest.raises(SettingsError, match="unknown setting 'colour'"):
        Classifier(colour="red")
    assert model.examples == {"ham": 1, "spam": 1}


def test_max_examples_forgets_the_oldest():
    model = Classifier(max_examples=2, tokenizer="words")
    model.learn("lunch", "ham")
    model.learn_many(["first", "second", "third"], ["spam"] * 3)
    assert model.examples == {"ham": 1, "spam": 2}
    assert [v.reason == "no-evidence" for v in model.classify_many(["first", "second"])] == [
        True,
        False,
    ]


def test_vocabulary_keeps_the_features_in_most_examples():
    model = Classifier(vocabulary=2, tokenizer="words", event_model="textbook")
    model.learn_many(
        ["win rare rare rare", "win big", "hi you", "hi me"], ["spam", "spam", "ham", "ham"]
    )
    assert model.classify("win").guess == "spam"
    assert model.classify("rare").reason == "no-evidence"


def test_an_example_counts_a_limited_number_of_features(model):
    before = model.classify("free prize").probability
    model.learn(" ".join(f"w{n:x}x" for n in range(30_000)), "spam", id="long")
    assert len(model.example("long").example.features) == 8 * 10_000
    model.forget(id="long")
    assert model.classify("free prize").probability == before


def test_values_as_data_frames_and_other_systems_give_them():
    model = Classifier(labels=[0, 1], categorical="place")
    model.learn({"text": float("nan"), "place": 1.0}, 0, id=0)
    model.learn({"place": "Tu\u0308rkiye"}, 1)
    assert [model.classify(place=place).guess for place in (1, "TÜRKIYE")] == ["0", "1"]
    assert model.classify("nan").reason == "no-evidence"
    model.forget(id=0)
    assert model.examples == {"0": 0, "1": 1}


def test_a_long_list_gives_each_message_the_verdict_it_gets_alone(model):
    messages = [f"free lunch {'prize ' * (n % 3)}{n}" for n in range(2500)]
    messages[1200] = {"text": "lunch " * 100_000}
    assert model.classify_many(messages) == list(map(model.classify, messages))
    assert model.classify_many([]) == []
    assert gc.isenabled()
