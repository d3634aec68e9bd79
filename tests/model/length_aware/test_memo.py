import random

import numpy as np
import pytest

from streamfilter import Classifier
from streamfilter.model.length_aware import memo, scorer


def texts(count, seed, words=12):
    rng = random.Random(seed)
    return [" ".join(f"w{rng.randrange(3000)}" for _ in range(words)) for _ in range(count)]


def taught(labels, seed=0):
    model = Classifier(labels=[f"label{n}" for n in range(labels)])
    model.learn_many(texts(300, seed), [f"label{n % labels}" for n in range(300)])
    return model


def probabilities(model, messages):
    return [verdict.probability for verdict in model.classify_many(messages)]


@pytest.mark.parametrize("labels", [2, 5, 40])
def test_what_is_remembered_changes_no_digit(monkeypatch, labels):
    model, other = taught(labels), taught(3, seed=1)
    messages = texts(200, 2) + texts(3, 3, words=2000)
    expected = probabilities(model, messages)
    assert len(set(expected)) > 100
    assert probabilities(model, messages[::-1]) == expected[::-1]
    probabilities(other, messages)
    assert probabilities(model, messages) == expected

    monkeypatch.setattr(memo, "_BYTES", 4 * 128 * (memo.SPAN + 2))  # It fills again and again.
    monkeypatch.setattr(scorer, "_idle_keepers", [])
    assert probabilities(model, messages) == expected


def test_nothing_is_remembered_past_a_change():
    asked, fresh, messages = taught(2), taught(2), texts(100, 2)
    before = probabilities(asked, messages)
    for model in asked, fresh:
        model.learn_many(texts(50, 4), ["label1"] * 50)
    after = probabilities(asked, messages)
    assert after == probabilities(fresh, messages)
    assert not np.allclose(after, before)
