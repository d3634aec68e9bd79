import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamfilter.evaluation import measures


@pytest.mark.parametrize("labels", [2, 5])
def test_confusion_and_mcc_match_scikit_learn(labels):
    random = np.random.default_rng(labels)
    truth = random.integers(labels, size=500)
    guess = np.where(random.random(500) < 0.6, truth, random.integers(labels + 1, size=500))
    confusion = measures.confusion_matrix(truth, guess, labels)
    assert confusion.tolist() == metrics.confusion_matrix(truth, guess)[:-1].tolist()
    assert measures.matthews(confusion) == pytest.approx(metrics.matthews_corrcoef(truth, guess))


def test_always_guessing_one_label_has_no_correlation():
    assert measures.matthews(np.array([[9, 0, 0], [3, 0, 0]])) == 0


def test_roc_area_matches_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    positive = random.random(400) < 0.3
    scores = (random.normal(size=400) + positive).round()
    expected = metrics.roc_auc_score(positive, scores)
    assert measures.roc_area(positive, scores) == pytest.approx(expected)


@pytest.mark.parametrize("limit", [0.001, 0.01])
def test_an_operating_point_is_the_best_on_the_roc_curve_within_its_limit(limit):
    random = np.random.default_rng(1)
    positive = np.arange(4000) < 1000
    confidence = 1 / (1 + np.exp(-random.normal(6 * positive - 2, 2)))
    confidence[confidence < 0.5] = 0
    blocked, caught, _ = metrics.roc_curve(positive, confidence, drop_intermediate=False)
    point = measures.operating_point(positive, confidence, limit)
    assert point.caught == caught[blocked <= limit].max()
    assert point.blocked == np.mean(confidence[~positive] >= point.min_confidence) <= limit


def test_a_limit_is_out_of_reach_when_negatives_have_probability_one():
    point = measures.operating_point(np.array([True, False]), np.ones(2), 0.01)
    assert (point.caught, point.min_confidence) == (0, None)


def test_calibration_matches_scikit_learn():
    random = np.random.default_rng(2)
    confidence = random.uniform(0.5, 1, 1000)
    right = random.random(1000) < confidence**2
    accuracy, mean = calibration_curve(right, confidence, n_bins=10, strategy="uniform")
    bins = measures.calibration(confidence, right)
    assert [group.accuracy for group in bins] == pytest.approx(accuracy)
    assert [group.confidence for group in bins] == pytest.approx(mean)
    assert measures.calibration_error(bins) == pytest.approx(confidence.mean() - right.mean())
