import math

import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from streamfilter import Classifier, InputError
from streamfilter.model import Labelled, Model, encode_rows
from streamfilter.settings import Settings
from tests.model.support import topical


def posteriors(settings, table, labels, questions):
    def encoded(rows):
        names = settings.numeric + settings.categorical
        return encode_rows(settings, [dict(zip(names, row, strict=True)) for row in rows.tolist()])

    model, keys = Model(settings), [b"%d" % row for row in range(len(labels))]
    model.learn(Labelled(keys, encoded(table), labels, np.zeros(len(labels), bool)))
    return model.judge(encoded(questions)).probabilities


@pytest.fixture
def labels():
    return np.random.default_rng(1).integers(0, 3, 200)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_gaussian_equals_scikit_learn_at_any_scale(labels, scale):
    table = np.random.default_rng(2).normal(labels[:, None], [1, 2], (200, 2))
    oracle = GaussianNB(var_smoothing=0).fit(table, labels)
    oracle.var_ *= (oracle.class_count_ / (oracle.class_count_ - 1))[:, None]
    scaled = table * [scale, 1]
    ours = posteriors(Settings(labels="a,b,c", numeric="x,y"), scaled, labels, scaled)
    np.testing.assert_allclose(ours, oracle.predict_proba(table), atol=1e-9)


def test_categorical_equals_scikit_learn(labels):
    table = np.random.default_rng(2).integers(0, 3, (200, 2)) + labels[:, None]
    ours = posteriors(Settings(labels="a,b,c", categorical="x,y"), table, labels, table)
    np.testing.assert_allclose(ours, CategoricalNB().fit(table, labels).predict_proba(table))


@pytest.fixture
def model():
    model = Classifier(numeric="age", categorical="country")
    for n in range(30):
        model.learn(f"lunch at home today {n}", "ham", age=300 + 10 * n, country="se")
        model.learn(f"claim your free prize {n}", "spam", age=n / 10, country="xx")
    return model


def test_missing_unknown_and_unreadable_values_add_nothing(model):
    plain = model.classify("free lunch")
    assert model.classify("free lunch", country="never seen", age="") == plain
    assert model.classify("free lunch", age="abc") == plain
    assert model.classify("free lunch", age="inf") == plain
    assert model.classify("free lunch", age=400).probability != plain.probability


@pytest.mark.parametrize("huge", [1e9, 1e308, -1.7e308])
def test_an_absurd_number_cannot_outvote_the_text(model, huge):
    assert model.classify("claim your free prize", age=huge).guess == "spam"


def test_forgetting_an_outlier_restores_the_model(model):
    before = model.explain({"age": 8}).score
    model.learn({"age": 1e18}, "ham", id="outlier")
    assert model.explain({"age": 8}).score != before
    model.forget(id="outlier")
    assert model.explain({"age": 8}).score == before


@pytest.mark.parametrize(
    ("ham", "spam"),
    [([5, 5], [5, 5]), ([1], [2]), ([1, 1], [2, 3]), ([1.7e308, -1.7e308], [5e-324, 0])],
)
def test_degenerate_fields_give_finite_evidence(ham, spam):
    model = Classifier(numeric="x")
    for n, (label, x) in enumerate([("ham", x) for x in ham] + [("spam", x) for x in spam]):
        model.learn({"x": x}, label, id=f"e{n}")
    for x in 0, 1, 5, 1e308:
        explanation = model.explain({"x": x})
        assert math.isfinite(explanation.verdict.probability)
        assert explanation.score <= 40


@pytest.mark.parametrize("value", ["abc", "nan", "inf"])
def test_an_example_with_a_non_number_changes_nothing(model, value):
    with pytest.raises(InputError, match="'age' is not a number"):
        model.learn("hello", "ham", age=value)
    assert model.examples == {"ham": 30, "spam": 30}


@pytest.mark.parametrize("odd", [1, 1_700_000_000, -1e300])
@pytest.mark.parametrize("usual", [(0, 0), (0, 1e-3), (1000, 1)])
@pytest.mark.parametrize("size", [6, 200])
def test_one_odd_number_moves_no_other_verdict_much(usual, odd, size):
    rng, model = np.random.default_rng(0), Classifier(numeric="x")
    for n, x in enumerate(rng.normal(*usual, size)):
        model.learn({"x": x}, ["ham", "spam"][n % 2], id=n)
    before = model.explain({"x": usual[0]})
    model.learn({"x": odd}, before.verdict.guess)
    assert model.explain({"x": usual[0]}).score == pytest.approx(before.score, abs=0.3)


@pytest.mark.parametrize(("event_model", "default"), [("length-aware", 0.13), ("textbook", 0.01)])
def test_the_default_smoothing_changes_nothing(event_model, default):
    verdicts = []
    for smoothing in None, default:
        model = Classifier(categorical="c", event_model=event_model, smoothing=smoothing)
        model.learn_many(
            [{"text": "lunch now", "c": "a"}, {"text": "win now", "c": "b"}], ["ham", "spam"]
        )
        verdicts.append(model.classify_many([{"c": "a"}, {"text": "win", "c": "a"}]))
    assert verdicts[0] == verdicts[1]


def _verdicts(model, **fields):
    return [
        model.classify(text, **fields).label
        for text in topical(np.random.default_rng(1), [0, 1] * 50)
    ]


def _taught(**settings):
    model, labels = Classifier(**settings), np.random.default_rng(0).integers(0, 2, 300)
    model.learn_many(topical(np.random.default_rng(0), labels), np.array(["spam", "ham"])[labels])
    return model


def test_a_few_numbers_do_not_outweigh_the_text():
    model = _taught(numeric="age")
    for label, age in ("ham", 700), ("ham", 705), ("spam", 2), ("spam", 300):
        model.learn({"age": age}, label)
    changed = np.not_equal(_verdicts(model, age=1500), _verdicts(model))
    assert changed.sum() <= 2


def test_a_category_that_only_one_label_has_says_nothing():
    model = _taught(categorical="country")
    rows = [{"country": "us" if n % 2 else f"c{n}", "text": f"w{n}"} for n in range(100)]
    model.learn_many(rows, ["spam"] * 100)
    text = topical(np.random.default_rng(1), [1])[0]
    assert model.classify(text, country="us").probability == model.classify(text).probability
