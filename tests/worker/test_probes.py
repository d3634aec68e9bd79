import select
import socket

from prometheus_client.parser import text_string_to_metric_families

from streamfilter.worker.probes import serve
from tests.support.probes import get
from tests.support.servers import eventually
from tests.support.site import SPAM


def samples(port):
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_and_probes_follow_the_work_and_redis(own, server):
    own.train().run("configure", "--numeric", "age")
    with serve(own.start(), "127.0.0.1", 0) as port:
        own.client.ask(SPAM + " quokka", age="abc", timeout=30)
        own.add("messages", body="dead")
        receipt = own.client.receipt(own.client.label("spam", "new"), timeout=30)
        eventually(lambda: not int(own.redis.hget(own.key("model"), "owing") or 0))  # Re-weighing.
        revision = own.json("status")["revision"]
        assert revision >= receipt.model
        expected = {
            ("streamfilter_verdicts_total", "spam"): 1,
            ("streamfilter_verdicts_total", "ham"): 0,
            ("streamfilter_feedback_total", "learned"): 1,
            ("streamfilter_dead_letters_total",): 1,
            ("streamfilter_invalid_numbers_total",): 1,
            ("streamfilter_model_revision",): revision,
            ("streamfilter_lag", own.key("messages")): 0,
        }
        eventually(lambda: expected.items() <= samples(port).items())
        assert samples(port)["streamfilter_unknown_features_total",] > 0
        assert [get(port, path)[0] for path in ("/healthz", "/readyz", "/")] == [200, 200, 404]
        server.kill()
        eventually(lambda: get(port, "/readyz")[0] == 503)
        assert get(port, "/healthz")[0] == 200
        server.start()
        eventually(lambda: get(port, "/readyz")[0] == 200)


def test_systemd_hears_from_the_command_and_not_from_a_worker_in_a_program(
    site, monkeypatch, tmp_path
):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "n"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "n"))
        site.worker().run(drain=True)
        assert not select.select([systemd], [], [], 0)[0]
        systemd.settimeout(120)
        site.spawn("--drain")
        heard = list(iter(lambda: systemd.recv(100), b"STOPPING=1"))
    assert heard[heard.index(b"READY=1") + 1] == b"WATCHDOG=1"
