"""How time and memory grow: with the examples learned, and with the length of a message."""

import random
import subprocess
import sys
from contextlib import suppress
from functools import partial

from benchmarks.speed import workloads
from benchmarks.speed.latency import first_verdict
from benchmarks.speed.learning import under_labels
from benchmarks.speed.rig import COMMAND, Rig, medians, memory, row, seconds, wait, write_examples
from streamfilter import Classifier
from streamfilter.content import MAX_BYTES
from streamfilter.store.filter import Filter
from streamfilter.store.keys import DEFAULT_NAME
from streamfilter.store.model.cache import load

MILLION = 1_000_000


def _timed(rig: Rig, *arguments: object) -> str:
    """A command's time and peak memory."""
    line, quiet, peaks = [*COMMAND, *map(str, arguments)], subprocess.DEVNULL, [0.0]
    with subprocess.Popen(line, env=rig.environment, stdout=quiet, stderr=quiet) as process:

        def finished() -> bool:
            with suppress(OSError, IndexError):
                peaks.append(memory(process))
            return process.poll() is not None

        took = seconds(partial(wait, finished))
    if process.returncode:
        sys.exit(f"{arguments[0]} failed.")
    return f"{took:.1f} s, {max(peaks):.0f} MiB"


def _commands(count: int) -> dict[str, str]:
    """Half of the rows are the shared model's, and the rest of tenants with 100 each."""
    rows = [
        (fields | {"tenant": f"t{n // 200}" * (n % 2), "sender": f"s{n % 10}"}, label)
        for n, (fields, label) in enumerate(workloads.invented(count, seed=1))
    ]
    with Rig() as rig:
        rig.command("configure", "--tenant-field", "tenant", "--keep", "sender")
        file, export = write_examples(rig.examples, rows), rig.folder / "export"
        tenth = write_examples(rig.folder / "tenth.jsonl", rows[: count // 10])
        commands = {
            "train": ["train", file],
            "classify --file": ["classify", "--file", file, "--json"],
            "evaluate": ["evaluate", file, "--tenant-field", "tenant"],
            "evaluate --online, on a tenth": [
                "evaluate",
                tenth,
                "--online",
                "--tenant-field",
                "tenant",
            ],
            "status": ["status"],
            "examples": ["examples", "--json"],
            "sources": ["sources"],
            "check": ["check"],
            "export": ["export", export],
            "import": ["import", export, "--name", "copy"],
            "forget --where, for a tenth": ["forget", "--where", "sender=s1"],
            "forget --source, for the rest": ["forget", "--source", "*"],
        }
        return {name: _timed(rig, *arguments) for name, arguments in commands.items()}


def commands() -> None:
    few, many = _commands(20_000), _commands(200_000)
    for name, cost in many.items():
        row(f"`{name}`, 200,000 rows", cost, "20,000 rows", few[name])


def _resident(rig: Rig) -> float:
    rig.clear()
    with rig.running() as worker:
        rig.client.ask("hello", timeout=600)
        return memory(worker, "VmRSS")


def examples() -> None:
    with Rig() as large, Rig() as small:
        file = write_examples(large.examples, workloads.invented(MILLION, seed=1))
        row("`train`, 1,000,000 rows", _timed(large, "train", file))
        small.command("train", write_examples(small.examples, workloads.invented(1000, seed=1)))
        messages = [fields for fields, _ in workloads.invented(500_000, seed=2)]
        ours, theirs = medians(
            lambda: large.drain(messages).rate, lambda: small.drain(messages).rate
        )
        work = "Scoring with 1,000,000 examples learned"
        row(work, f"{ours:,.0f}/s", "with 1,000", f"{theirs:,.0f}/s", f"{ours / theirs:.2f}")
        _memory(large, small)
        under_labels(large, messages, "with 1,000,000 examples")


def _memory(large: Rig, small: Rig) -> None:
    def used(*patterns: str) -> int:
        keys = [key for pattern in patterns for key in large.keys(f"model:?:{pattern}")]
        return sum(large.redis.memory_usage(key, samples=10_000) for key in keys)

    with Filter(large.url, DEFAULT_NAME) as filter:
        features = load(filter)[0].features
    held = sum(map(large.redis.hlen, large.keys("model:?:examples")))
    row("Redis's memory an example", f"{used('examples', 'index', 'sketches') / held:.0f} bytes")
    row(f"Redis's memory a feature, of {features:,}", f"{used('counts:*') / features:.0f} bytes")
    extra = (_resident(large) - _resident(small)) * 2**20
    row("The worker's memory an example, its features included", f"{extra / held:.0f} bytes")
    row("A worker's start with that model", f"{first_verdict(large):.1f} s")


def length() -> None:
    rng, model = random.Random(1), Classifier()
    model.learn_many(*zip(*((f["text"], y) for f, y in workloads.sms().examples), strict=True))
    noise = " ".join(f"{rng.getrandbits(32):x}" for _ in range(MAX_BYTES // 8))
    kinds = {
        "mail": " ".join(workloads.mail().texts(2000)),
        "random words": noise,
        "one word": "a" * MAX_BYTES,
        "spaced letters": "a b c " * MAX_BYTES,
        "stacked marks": "a" + "\u0301\u0316" * MAX_BYTES,
        "open tags": "<a &amp" * MAX_BYTES,
        "Chinese": "".join(chr(rng.randrange(0x4E00, 0x9FFF)) for _ in range(MAX_BYTES // 3)),
    }
    for kind, text in kinds.items():
        sizes = [text.encode()[:size] for size in (MAX_BYTES, MAX_BYTES // 10)]
        whole, tenth = medians(
            *(partial(seconds, partial(model.classify, s)) for s in sizes), rounds=5
        )
        times = f"{1000 * whole:.1f} ms", "a tenth of it", f"{1000 * tenth:.2f} ms"
        row(f"One message of 1 MiB, {kind}", *times, f"{whole / tenth:.1f}")
    _mebibytes(noise.encode()[:MAX_BYTES])


def _mebibytes(text: bytes) -> None:
    """Redis's slow log gives the longest script."""
    with Rig(workloads.sms()) as rig:
        rig.redis.config_set("slowlog-log-slower-than", 2000, "slowlog-max-len", 100_000)
        rig.client.send_many(workloads.sms().texts(20_000))
        rig.client.send_many([text] * 1000)
        with rig.running() as worker:
            run = rig.watch("verdicts", 21_000, [worker])
            for label in "spam", "ham", None:
                for n in range(100):
                    own = text.replace(b"a", b"%c" % (103 + n % 20)).replace(
                        b"b", b"%c" % (103 + n // 20)
                    )
                    last = rig.client.label(label, own, id=n) if label else rig.client.forget(id=n)
                rig.client.receipt(last, timeout=600)
        slow = rig.redis.execute_command(b"SLOWLOG", "GET", -1)
        longest = max(entry[2] for entry in slow if entry[3][0] == b"EVAL")
    row("Peak memory, 1,000 messages of 1 MiB after SMS", f"{run.peak_memory:,.0f} MiB")
    row("Longest script: those, then learn, relabel and forget 100", f"{longest / 1000:.0f} ms")
