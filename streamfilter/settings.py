"""A filter's settings, each with its default, its parser and its help text."""

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from streamfilter.errors import InputError, SettingsError
from streamfilter.units import parse_duration, parse_size

UNSURE = "unsure"
MAX_LABELS = 256
MAX_FIELDS = 200
MAX_PARTITIONS = 256
MAX_REPORTS = 50
DEFAULT_CONFIDENCE = 0.9  # On English SMS, the lowest round figure that blocks under 0.1% of ham.

RETRY_FIELD = "retry-of"
FEEDBACK_FIELDS = frozenset(["id", "entry", "label", "source", "action", RETRY_FIELD])
"""The names that steer feedback, and so cannot be those of a message's content."""

_VERDICT_FIELDS = {"id", "entry", "label", "guess", "probability", "model", "reason"}


def fold_label(label: str) -> str:
    """The form in which labels are compared."""
    return label.strip().upper().casefold()  # Through capitals, so that Turkish ı matches I.


def _name(value: object) -> str:
    if re.search("[\ud800-\udfff]", name := str(value).strip()):
        raise ValueError("it is not valid UTF-8; check the terminal's encoding")
    return name


def _names(value: str | Iterable[str]) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    return tuple(dict.fromkeys(filter(None, map(_name, parts))))


def _labels(value: str | Iterable[str]) -> tuple[str, ...]:
    labels = _names(value)
    folded = {fold_label(label) for label in labels}
    if not 2 <= len(labels) <= MAX_LABELS:
        raise ValueError(f"a filter takes 2 to {MAX_LABELS} labels, not {len(labels)}")
    if len(folded) < len(labels):
        raise ValueError("two labels differ only in letter case")
    if UNSURE in folded:
        raise ValueError(f"'{UNSURE}' is what a verdict says when it has no label; rename it")
    if any(len(label) > 100 or re.search(r"[\x00-\x1f\x7f-\x9f]", label) for label in labels):
        raise ValueError("a label is up to 100 characters, none of them a control character")
    return labels


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(value: str) -> str:
        if value not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return parse


def _whole(low: int, high: int) -> Callable[[str | int], int]:
    def parse(value: str | int) -> int:
        if not str(value).isdecimal() or not low <= int(value) <= high:
            raise ValueError(f"{value!r} is not a whole number from {low} to {high:,}")
        return int(value)

    return parse


def _between(value: str | float, low: float, high: float) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise ValueError(f"{value!r} is not a number from {low:g} to {high:g}")
    return number


def _smoothing(value: str | float | None) -> float | None:
    return None if value is None or value == "" else _between(value, 1e-10, 1e6)


def _confidence(value: str | float | Mapping[str, float]) -> float | dict[str, float]:
    if isinstance(value, Mapping):
        return {label.strip(): _between(p, 0, 1) for label, p in value.items()}
    if isinstance(value, str) and "=" in value:
        pairs = (part.rpartition("=") for part in _names(value))
        return {label.strip(): _between(p, 0, 1) for label, _, p in pairs}
    return _between(value, 0, 1)


def _trimmable(value: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(_one_of("messages", "verdicts", "dead"), _names(value)))


def _setting(default: Any, parse: Callable[[Any], Any], kind: str, metavar: str, help: str) -> Any:
    """`kind` says what a change affects: `features` (a rebuild), `scoring` or `streams`."""
    return dataclasses.field(
        default=default, metadata={"parse": parse, "kind": kind, "metavar": metavar, "help": help}
    )


@dataclass(frozen=True)
class Settings:
    """Every value may also be given as it is typed on the command line."""

    labels: tuple[str, ...] = _setting(
        ("ham", "spam"), _labels, "scoring", "A,B", "The labels that messages are sorted into."
    )
    text: tuple[str, ...] = _setting(("text",), _names, "features", "FIELD", "A field of text.")
    numeric: tuple[str, ...] = _setting(
        (), _names, "features", "FIELD", "A field that holds a number."
    )
    categorical: tuple[str, ...] = _setting(
        (), _names, "features", "FIELD", "A field that holds one of a set of values."
    )
    event_model: str = _setting(
        "length-aware",
        _one_of("length-aware", "textbook"),
        "features",
        "length-aware|textbook",
        "How the counts of text features become probabilities.",
    )
    tokenizer: str = _setting(
        "default",
        _one_of("default", "words"),
        "features",
        "default|words",
        "How text becomes features; 'words' takes runs of ASCII letters and apostrophes.",
    )
    smoothing: float | None = _setting(
        None, _smoothing, "scoring", "A", "Added to text counts; each model has its own default."
    )
    min_confidence: float | dict[str, float] = _setting(
        DEFAULT_CONFIDENCE,
        _confidence,
        "scoring",
        "P",
        "A less probable guess is 'unsure'. For each label: spam=0.99,ham=0.6.",
    )
    max_examples: int = _setting(
        0,
        _whole(0, 10**9),
        "scoring",
        "N",
        "Past this many examples of a label, forget near copies and then the oldest; 0 keeps all.",
    )
    mail_field: str = _setting(
        "", _name, "scoring", "FIELD", "A field that holds a whole raw mail."
    )
    tenant_field: str = _setting(
        "", _name, "scoring", "FIELD", "The field that names each message's tenant."
    )
    keep: tuple[str, ...] = _setting(
        (), _names, "scoring", "FIELD", "A field that examples store but that is not scored."
    )
    reports_needed: int = _setting(
        3,
        _whole(1, MAX_REPORTS),
        "features",
        "N",
        "Learn a report of spam once this many different sources agree.",
    )
    audit: int = _setting(
        50, _whole(0, 10_000), "streams", "N", "Put this many random verdicts a day up for review."
    )
    partitions: int = _setting(
        1,
        _whole(1, MAX_PARTITIONS),
        "streams",
        "N",
        "Spread messages over this many streams. It cannot be lowered.",
    )
    retention: float = _setting(
        7 * 86400.0,
        parse_duration,
        "streams",
        "DURATION",
        "Drop acknowledged entries older than this.",
    )
    retention_size: int = _setting(
        256 << 20,
        parse_size,
        "streams",
        "BYTES",
        "Drop the oldest acknowledged entries of a stream larger than this.",
    )
    also_trim: tuple[str, ...] = _setting(
        (),
        _trimmable,
        "streams",
        "messages|verdicts|dead",
        "Apply retention to a stream that is left alone by default: one that you named, "
        "verdicts that no group reads, or dead letters.",
    )
    copy: tuple[str, ...] = _setting(
        (), _names, "streams", "FIELD", "A field to copy from each message to its verdict."
    )
    messages_stream: str = _setting("", _name, "streams", "KEY", "Read messages from this stream.")
    verdicts_stream: str = _setting("", _name, "streams", "KEY", "Write verdicts to this stream.")
    json_field: str = _setting(
        "", _name, "streams", "FIELD", "Each message is a JSON object in this field."
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            try:
                value = field.metadata["parse"](getattr(self, field.name))
            except (ValueError, TypeError, AttributeError) as error:
                raise SettingsError(f"{option_name(field.name)}: {error}") from None
            object.__setattr__(self, field.name, value)
        self._check_fields()
        if isinstance(self.min_confidence, dict):
            for label in self.min_confidence:
                if fold_label(label) not in self._label_indexes:
                    raise SettingsError(f"--min-confidence: {self._unknown(label)}")

    def _check_fields(self) -> None:
        if not 1 <= len(self.fields) <= MAX_FIELDS:
            raise SettingsError(f"a filter takes 1 to {MAX_FIELDS} fields, not {len(self.fields)}")
        for name in self.fields:
            if self.fields.count(name) > 1:
                raise SettingsError(f"field {name!r} is declared as two kinds; keep one")
        for name in FEEDBACK_FIELDS.intersection(
            (*self.stored, self.tenant_field, self.mail_field)
        ):
            raise SettingsError(f"{name!r} has its own meaning in feedback; rename the field")
        if self.tenant_field and self.tenant_field in (*self.fields, self.mail_field):
            raise SettingsError(f"--tenant-field: {self.tenant_field!r} is already scored")
        if self.tenant_field not in ("", "tenant") and "tenant" in (*self.stored, *self.copy):
            raise SettingsError("with --tenant-field, 'tenant' means the tenant; rename the field")
        if self.tenant_field and self.event_model == "textbook":
            raise SettingsError("--tenant-field needs --event-model length-aware")
        if self.mail_field and (not self.text or self.mail_field in self.stored[1:]):
            raise SettingsError("--mail-field needs a text field, and a name of its own")
        for name in _VERDICT_FIELDS.intersection(self.copy):
            raise SettingsError(f"--copy: verdicts already have a field {name!r}")
        if max(len(self.copy), len(self.keep)) > MAX_FIELDS:
            raise SettingsError(f"--copy and --keep take up to {MAX_FIELDS} fields")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """Settings from a mapping; what it leaves out has its default."""
        known = [field.name for field in dataclasses.fields(cls)]
        for name in values.keys() - known:
            raise SettingsError(f"unknown setting {name!r}; the settings are {', '.join(known)}")
        return cls(**values)

    def values(self, *kinds: str) -> dict[str, Any]:
        """The settings of these kinds, or all of them."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if not kinds or field.metadata["kind"] in kinds
        }

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """Every field that the model reads: text, then numeric, then categorical."""
        return self.text + self.numeric + self.categorical

    @cached_property
    def stored(self) -> tuple[str, ...]:
        """Every field that an example stores: those that are scored, then those only kept."""
        return tuple(dict.fromkeys(self.fields + self.keep))

    @cached_property
    def is_plain(self) -> bool:
        """Whether a message is one text and nothing else."""
        return self.columns == self.text[:1] and not self.mail_field

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """What the model is given of a message: its fields, then its tenant if there are any."""
        return (*self.fields, self.tenant_field) if self.tenant_field else self.fields

    @cached_property
    def thresholds(self) -> tuple[float, ...]:
        """The minimum confidence of each label."""
        if not isinstance(self.min_confidence, dict):
            return (self.min_confidence,) * len(self.labels)
        given = {self.label_index(label): p for label, p in self.min_confidence.items()}
        return tuple(given.get(index, DEFAULT_CONFIDENCE) for index in range(len(self.labels)))

    @cached_property
    def _label_indexes(self) -> dict[str, int]:
        return {fold_label(label): index for index, label in enumerate(self.labels)}

    def label_index(self, label: str) -> int:
        """The place of a label in `labels`, whatever its letter case and surrounding spaces."""
        index = self._label_indexes.get(fold_label(label))
        if index is None:
            raise InputError(self._unknown(label))
        return index

    def _unknown(self, label: str) -> str:
        return f"unknown label {label[:100]!r}; the labels are {', '.join(self.labels)}"


def normalized(chosen: Mapping[str, Any]) -> tuple[dict[str, Any], Settings]:
    """The chosen settings in the form in which they are stored, and with the defaults added."""
    settings = Settings.of(chosen)
    stored = orjson.loads(orjson.dumps({name: getattr(settings, name) for name in chosen}))
    if Settings.of(stored) != settings:  # It raises too, for a value that cannot be read back.
        raise SettingsError("these settings cannot be stored exactly; use rounder values")
    return stored, settings


def labels_for(found: Iterable[str]) -> tuple[str, ...]:
    """The labels of a new filter whose first examples have these."""
    labels = {fold_label(label): label.strip().lower() for label in found}
    defaults = Settings().labels
    return defaults if labels.keys() <= set(defaults) else tuple(sorted(labels.values()))


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")
