"""A message filter on Redis Streams that learns as you label."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamfilter.errors import (
    AccessError,
    DamagedError,
    FormatError,
    InputError,
    NoAnswerError,
    RejectedError,
    SettingsError,
    StoreError,
    StreamfilterError,
    UnavailableError,
)
from streamfilter.records import Receipt, Verdict

if TYPE_CHECKING:
    from streamfilter.classifier import Classifier
    from streamfilter.client import Client
    from streamfilter.model.explanation import Explanation
    from streamfilter.worker import Worker

__version__ = "0.1.0"

__all__ = [
    "AccessError",
    "Classifier",
    "Client",
    "DamagedError",
    "Explanation",
    "FormatError",
    "InputError",
    "NoAnswerError",
    "Receipt",
    "RejectedError",
    "SettingsError",
    "StoreError",
    "StreamfilterError",
    "UnavailableError",
    "Verdict",
    "Worker",
]

# Imported on first use, so that a producer does not load Numba.
_MODULES = {
    "Classifier": "classifier",
    "Client": "client",
    "Explanation": "model.explanation",
    "Worker": "worker",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
