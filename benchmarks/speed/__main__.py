"""Every speed figure, as one table: python -m benchmarks.speed [PART...]

It needs Linux, redis-server, STREAMFILTER_CORPORA and an otherwise idle machine.
"""

import sys

from benchmarks.speed import (
    http_checks,
    latency,
    learning,
    library,
    scaling,
    size,
    streams,
    tenants,
)
from benchmarks.speed.rig import row

PARTS = {
    "sms": streams.sms,
    "text": streams.other_text,
    "models": streams.other_models,
    "classifier": library.classifier,
    "fasttext": library.fast_text,
    "client": library.client,
    "http": http_checks.checks,
    "review": http_checks.review_queue,
    "feedback": learning.feedback,
    "both": learning.both,
    "latency": latency.ask,
    "start": latency.start,
    "workers": scaling.workers,
    "partitions": scaling.partitions,
    "length": size.length,
    "commands": size.commands,
    "tenants": tenants.tenants,
    "million": size.examples,
}

if not PARTS.keys() >= set(sys.argv[1:]):
    sys.exit(f"The parts are: {' '.join(PARTS)}")
row("Work", "streamfilter", "Against", "Its figure", "Ratio")
row("---", "--:", "---", "--:", "--:")
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
