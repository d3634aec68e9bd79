"""One filter under test, seen as users see it: through Redis, the commands and the Python API."""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack

from click.testing import CliRunner

from streamfilter import Client, Worker
from streamfilter.cli import main
from streamfilter.cli.commands.demo import SAMPLE
from tests.support.servers import connect, eventually

SPAM = "WINNER! Claim your free $500 prize now, call 09061701461"
HAM = "Are we still on for lunch tomorrow?"


def spawn_worker(url, name, *options, **popen):
    command = [sys.executable, "-m", "streamfilter", "worker", "--url", url, "--name", name]
    return subprocess.Popen([*command, *options], **popen)


class Site(ExitStack):
    def __init__(self, url, name, folder, redis=None):
        super().__init__()
        self.url, self.name, self.folder = url, name, folder
        self.redis = redis or self.enter_context(connect(url))
        self.client = self.enter_context(Client(url, name))
        self._stepper = None

    def key(self, suffix):
        return f"{{{self.name}}}:{suffix}"

    def run(self, *arguments, status=0, input=None):
        environment = {"STREAMFILTER_URL": self.url, "STREAMFILTER_NAME": self.name}
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env=environment, input=input, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").stdout.splitlines()]

    def json(self, *arguments):
        [value] = self.lines(*arguments)
        return value

    def train(self):
        self.run("train", SAMPLE)
        return self

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def add(self, stream, **fields):
        return self.redis.xadd(self.key(stream), fields).decode()

    def entries(self, stream):
        key = stream if "{" in stream else self.key(stream)
        return [
            {name.decode(): value.decode(errors="surrogateescape") for name, value in row.items()}
            for _, row in self.redis.xrange(key)
        ]

    def wait_for(self, stream, count):
        eventually(lambda: self.redis.xlen(self.key(stream)) >= count)
        return self.entries(stream)

    def examples(self):
        return {example["id"]: example["label"] for example in self.lines("examples")}

    @property
    def generation(self):
        return int(self.redis.hget(self.key("model"), "generation") or 0) % 2

    def counts(self):
        """Every count in the live generation, straight from Redis."""
        keys = self.redis.keys(self.key(f"model:{self.generation}:counts:*"))
        return {key.rpartition(b":")[2]: self.redis.hgetall(key) for key in keys}

    def holders_of(self, text):
        """The keys of this filter that hold the text anywhere."""
        reads = {
            b"hash": self.redis.hgetall,
            b"stream": self.redis.xrange,
            b"string": self.redis.get,
            b"list": lambda key: self.redis.lrange(key, 0, -1),
            b"zset": lambda key: self.redis.zrange(key, 0, -1),
        }
        keys = [*self.redis.scan_iter(self.key("*")), *self.redis.scan_iter(f"{{{self.name}:*")]
        return [key for key in keys if text in repr(reads[self.redis.type(key)](key))]

    def worker(self, url=None, **options):
        worker = Worker(url or self.url, self.name, **options)
        self.callback(worker.close)
        return worker

    def work(self):
        """Step one worker in this thread until it has nothing to do."""
        self._stepper = self._stepper or self.worker()
        while self._stepper.step() or int(self.redis.hget(self.key("model"), "owing") or 0):
            pass

    def start(self, url=None, **options):
        """A worker in a thread."""
        worker = Worker(url or self.url, self.name, **options)
        thread = threading.Thread(target=worker.run)
        thread.start()
        self.callback(thread.join)
        self.callback(worker.stop)
        eventually(lambda: worker.ready, 120)
        return worker

    def spawn(self, *options, **popen):
        process = self.enter_context(spawn_worker(self.url, self.name, *options, **popen))
        self.callback(process.kill)
        return process

    def teach(self, **fields):
        """The receipt for this feedback."""
        self.add("feedback", **fields)
        self.work()
        return self.entries("receipts")[-1]

    def ask(self, **fields):
        self.add("messages", **fields)
        self.work()
        return self.entries("verdicts")[-1]

    def strand(self, stream, count=1000, consumer="dead-worker"):
        """Read entries as a worker that then dies."""
        key = self.key(stream)
        if not self.redis.xinfo_groups(key):
            self.redis.xgroup_create(key, self.name, 0)
        [(_, entries)] = self.redis.xreadgroup(self.name, consumer, {key: ">"}, count)
        return [entry for entry, _ in entries]

    def age(self, stream, entries, consumer="dead-worker"):
        """Make pending entries look an hour old."""
        key = self.key(stream)
        self.redis.xclaim(key, self.name, consumer, 0, entries, idle=3_600_000, justid=True)
