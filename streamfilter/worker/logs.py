"""Log lines: a fixed event name with fields, as text on a terminal and JSON elsewhere."""

import json
import logging
import sys
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        time, level = datetime.fromtimestamp(record.created, UTC), record.levelname.lower()
        if self._as_json:
            head = {"time": time.isoformat(timespec="milliseconds"), "level": level}
            return json.dumps({**head, "event": record.getMessage(), **fields}, default=str)
        shown = " ".join(f"{name}={value!r}" for name, value in fields.items())
        return f"{time.astimezone():%H:%M:%S} {level:<7} {record.getMessage()}  {shown}".rstrip()


def configure(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=not sys.stderr.isatty()))
    logger = logging.getLogger("streamfilter")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
