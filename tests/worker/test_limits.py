import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from streamfilter.content import MAX_BYTES
from tests.support.servers import eventually
from tests.support.site import HAM, SPAM, Site


def peak_memory(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
def test_a_thousand_mebibyte_messages_straight_after_sms_are_read_whole(launch, tmp_path):
    with Site(launch().url, "large", tmp_path) as site:
        site.train().client.send_many([HAM] * 5000)
        site.client.send_many([SPAM.rjust(MAX_BYTES)] * 1000)  # The evidence is at the very end.
        worker = site.spawn()
        eventually(lambda: site.redis.xlen(site.key("verdicts")) == 6000, 300)
        assert peak_memory(worker) < 2 << 30
        assert {verdict["guess"] for verdict in site.entries("verdicts")[5000:]} == {"spam"}


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
def test_a_first_start_says_that_it_compiles_and_stays_small(own, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "empty")}
    worker = own.train().spawn(env=environment, stderr=subprocess.PIPE)
    assert b"compiling kernels" in worker.stderr.readline()
    assert own.client.ask(SPAM, timeout=300).label == "spam"
    assert peak_memory(worker) < 300 << 20


def test_large_examples_are_learned_a_few_to_a_script(own):
    letters = random.Random(1)
    texts = [" ".join(f"{letters.getrandbits(40):x}" for _ in range(20_000)) for _ in range(20)]
    for label in "spam", "ham":
        for number, text in enumerate(texts):
            own.client.label(label, text, id=number)
    own.work()
    assert len({receipt["model"] for receipt in own.entries("receipts")}) >= 10
    assert own.json("status")["examples"] == {"ham": 20, "spam": 0}
    own.run("check")
