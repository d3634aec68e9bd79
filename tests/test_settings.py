import pytest

from streamfilter import SettingsError
from streamfilter.settings import Settings, labels_for


def test_values_as_typed():
    settings = Settings(
        labels="ok, Spam", min_confidence="spam=0.99", retention="12h", retention_size="1 GiB"
    )
    assert (settings.labels, settings.thresholds[1]) == (("ok", "Spam"), 0.99)
    assert (settings.retention, settings.retention_size) == (12 * 3600, 2**30)
    assert Settings.of(settings.values()) == settings


@pytest.mark.parametrize(
    "values",
    [
        {"labels": "one"},
        {"labels": "a,A"},
        {"labels": "ham,Unsure"},
        {"labels": [str(n) for n in range(257)]},
        {"smoothing": "0"},
        {"smoothing": "nan"},
        {"min_confidence": "1.5"},
        {"min_confidence": "spma=0.9"},
        {"partitions": "0"},
        {"max_examples": "-1"},
        {"retention": "soon"},
        {"numeric": "text"},
        {"numeric": "label"},
        {"copy": "guess"},
        {"text": ""},
    ],
)
def test_bad_values_are_refused(values):
    with pytest.raises(SettingsError):
        Settings.of(values)


def test_a_new_filter_takes_its_files_labels_unless_they_are_the_defaults():
    assert labels_for(["SPAM"]) == ("ham", "spam")
    assert labels_for(["b ", "A", "a"]) == ("a", "b")
