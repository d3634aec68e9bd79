"""Near copies: what they count for, and what their labels decide."""

import random

import numpy as np
import pytest

from streamfilter import Classifier
from streamfilter.model import Model
from streamfilter.settings import Settings
from tests.model.support import labelled, topical

PARCEL = "your parcel {} is waiting for you at the depot on main street"
SCAM = "hi mum my phone broke, this is my new number, can you send me {} for lunch today"


@pytest.fixture
def model():
    return taught()


def taught(**settings):
    rng, model = np.random.default_rng(0), Classifier(**settings)
    labels = rng.integers(0, 2, 300)
    model.learn_many(topical(rng, labels), np.array(["spam", "ham"])[labels])
    return model


def test_one_label_decides_the_next_copies(model):
    assert model.classify(SCAM.format(50)).guess == "ham"
    model.learn(SCAM.format(50), "spam", id="scam")
    for copy in SCAM.format(900), SCAM.format(7).replace("mum", "dad"):
        verdict = model.classify(copy)
        assert (verdict.label, verdict.like) == ("spam", "scam")
    explanation = model.explain(SCAM.format(900))
    assert any("near copy of example scam" in item.text for item in explanation.evidence)
    assert sum(item.weight for item in explanation.evidence) == pytest.approx(explanation.score)
    model.forget(id="scam")
    assert model.classify(SCAM.format(900)).like is None


def test_a_copy_of_a_spam_is_spam_before_there_is_any_ham():
    model = Classifier()
    model.learn(SCAM.format(50), "spam")
    assert model.classify(SCAM.format(70)).label == "spam"
    assert model.classify("see you at lunch").reason == "untrained"


@pytest.mark.parametrize("order", ["shuffled", "spam first", "spam last"])
def test_the_labels_of_one_text_vote(model, order):
    labels = ["spam"] * 50 + ["ham"] * 950
    if order == "shuffled":
        random.Random(0).shuffle(labels)
    for number, label in enumerate(labels[::-1] if order == "spam last" else labels):
        model.learn("win the prize now, claim it", label, id=number)
    assert model.classify("win the prize now, claim it").label == "ham"


def test_a_tied_vote_is_unsure(model):
    for label in "ham", "spam":
        model.learn("lunch at home today", label, id=label)
    assert model.classify("lunch at home today").label == "unsure"


@pytest.mark.parametrize("more", ["http://parcel-help.example/a", "call 202-555-0143"])
def test_a_template_with_a_new_link_is_not_ham_as_a_copy(model, more):
    model.learn_many([PARCEL.format(n) for n in range(3000)], ["ham"] * 3000)
    assert model.classify(PARCEL.format(3456)).like
    forged = f"{PARCEL.format(3456)} {more}"
    assert model.classify(forged).like is None
    model.learn(forged, "spam")
    assert model.classify(f"{PARCEL.format(3457)} {more}").label == "spam"
    assert model.classify(PARCEL.format(3458)).label == "ham"


def test_a_ham_template_with_a_number_to_call_is_mixed(model):
    template = "lunch at home today with mum, she says that table {} is ready for you"
    model.learn_many([template.format(n) for n in range(10)], ["ham"] * 10)
    assert model.classify(template.format("202-555-0143")).reason == "mixed"


def test_an_added_part_never_gets_ham_as_a_copy(model):
    model.learn(SCAM.format(5), "ham")
    assert model.classify(SCAM.format(6)).like
    assert model.classify(SCAM.format(6) + " win big money fast").like is None


def test_a_flood_has_one_leader_and_a_few_fields():
    settings = Settings(categorical="country")
    rows = [{"text": PARCEL.format(1000 + n), "country": "xx"} for n in range(500)]
    model, examples = Model(settings), labelled(settings, rows, [1] * 500)
    weights = model.reweigh(examples, model.learn(examples))
    assert [each.copy for each in weights] == [0] + [1] * 499
    assert sum(each.count > 0 for each in weights) == 1
    assert sum(each.fields for each in weights) < 10


def test_a_copy_takes_over_from_a_forgotten_leader():
    settings = Settings()
    model, pair = Model(settings), labelled(settings, [PARCEL.format(n) for n in (1, 2)], [1, 1])
    first, second = model.learn(pair)
    model.count(pair.take(np.array([0])), [first], -1)
    [again] = model.reweigh(pair.take(np.array([1])), [second])
    assert (second.count, again.count) == (0, first.count)


def test_one_of_several_copies_takes_over_from_its_leader(model):
    for number in range(8):
        model.learn(SCAM.format(100 + number), "spam", id=number, source="b" if number else "a")
    model.undo(source="a")
    model.learn_many([PARCEL.format(n) for n in range(120)], ["ham"] * 120)  # A round of weighing.
    assert sum(model.example(n).example.weights.leads for n in range(1, 8)) == 1


def test_short_texts_with_rotating_words_are_mostly_copies():
    rng, settings = random.Random(0), Settings()

    def text():
        words = ["thanks", "for", "calling", "us", "today", "dear", "friend", "again"]
        for place in rng.sample(range(8), 2):
            words[place] = "".join(rng.choices("bdgkmaeiou", k=6))
        return f"{' '.join(words)} {rng.randrange(10**6)} http://h{rng.randrange(10**6)}x.example/a"

    weights = Model(settings).learn(labelled(settings, [text() for _ in range(3000)], [0] * 3000))
    assert sum(each.leads for each in weights) < 5


def test_a_copy_is_decided_whatever_confidence_is_asked_for():
    model = Classifier(min_confidence=0.9999)
    model.learn(PARCEL.format(1), "ham")
    model.learn(SCAM.format(50), "spam", id="scam")
    verdict = model.classify(SCAM.format(70))
    assert (verdict.label, verdict.like) == ("spam", "scam")


LOGIN = "lunch at home today with mum, your table code is {}, she says that it is ready for you"


@pytest.mark.parametrize("digits", [6, 8, 12])
@pytest.mark.parametrize("links", [[""], ["home.example.com"] * 9 + ["home.example.org"]])
def test_a_ham_template_with_another_host_stays_mixed(digits, links):
    rng, model = random.Random(0), taught(min_confidence=0.55)  # Only the host makes it unsure.

    def text(link):
        return f"{LOGIN.format(rng.randrange(10 ** (digits - 1), 10**digits))} {link}"

    model.learn_many([text(link) for link in links * (40 // len(links))], ["ham"] * 40)
    assert model.classify(text(links[0])).reason != "mixed"
    forged = text("home-login.top")
    assert model.classify(forged).reason == "mixed"
    reported(model, forged)
    assert model.classify(forged).label != "ham"


def test_reports_do_not_crowd_out_a_moderators_label(model):
    model.learn(PARCEL.format(1), "ham", id="moderated")
    for number in range(20):
        for source in "abc":
            model.report(PARCEL.format(2), "spam", source=source, id=number)
    assert model.classify(PARCEL.format(2)).like == "moderated"


def reported(model, text):
    for source in "abc":
        model.report(text, "spam", source=source)


def test_reports_never_decide_nor_overrule(model):
    reported(model, SCAM.format(1))
    assert model.classify(SCAM.format(1)).like is None
    model.learn(PARCEL.format(1), "ham")
    for number in range(2, 30):
        reported(model, PARCEL.format(number))
    assert model.classify(PARCEL.format(99)).label == "ham"


@pytest.mark.parametrize(
    "padding", ["lunch home mum today at", "win cash prize claim now", "a b c d e f g"]
)
def test_three_accounts_cannot_block_a_template(model, padding):
    rng, template = random.Random(0), "mum is at home today, lunch will be ready"
    assert model.classify(template).guess == "ham"
    for _ in range(200):
        junk = ["".join(rng.choices("bdgkmaeiou", k=6)) for _ in range(rng.randrange(30))]
        words = rng.sample(template.split(), rng.randint(4, 9)) + rng.sample(padding.split(), 3)
        reported(model, " ".join(words + junk))
    assert model.classify(template).label != "spam"
