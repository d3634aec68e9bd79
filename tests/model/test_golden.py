"""The probabilities of a few dozen model-written messages, under a model of the demo's sample.

Any change to the tokenizer or the model shows here. If it is meant, measure it with the accuracy
benchmark and then run `python -m tests.model.test_golden`.
"""

import json
from pathlib import Path

import pytest

from streamfilter import Classifier
from streamfilter.cli.commands.demo import SAMPLE

GOLDEN = Path(__file__).with_name("golden.json")
MODELS = ("length-aware", "textbook")


def chances_of_spam(event_model, texts):
    rows = [line.split("\t") for line in SAMPLE.read_text().splitlines()[1:]]
    model = Classifier(event_model=event_model)
    model.learn_many([text for _, text in rows], [label for label, _ in rows])
    verdicts = model.classify_many(texts)
    return [v.probability if v.guess == "spam" else 1 - v.probability for v in verdicts]


@pytest.mark.parametrize("event_model", MODELS)
def test_probabilities_are_as_pinned(event_model):
    golden = json.loads(GOLDEN.read_text())
    expected = [each[event_model] for each in golden.values()]
    assert chances_of_spam(event_model, list(golden)) == pytest.approx(expected, abs=1e-4)


if __name__ == "__main__":
    texts = list(json.loads(GOLDEN.read_text()))
    columns = zip(texts, *(chances_of_spam(name, texts) for name in MODELS), strict=True)
    lines = [
        f"{json.dumps(text, ensure_ascii=False)}: "
        + json.dumps({name: round(p, 6) for name, p in zip(MODELS, chances, strict=True)})
        for text, *chances in columns
    ]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
