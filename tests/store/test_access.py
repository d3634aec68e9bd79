"""TLS, Unix sockets, changing passwords, and the very ACL rules of docs/production.md."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import redis

from streamfilter import AccessError, Client, StoreError
from streamfilter.store.connection import link
from streamfilter.store.connection.private import free_port
from streamfilter.store.connection.urls import parse
from tests.support.servers import eventually
from tests.support.site import HAM, SPAM, Site

pytestmark = pytest.mark.unmanaged

MANUAL = Path(__file__).parents[2] / "docs" / "production.md"


def test_the_least_privileges_in_the_manual_are_enough_and_no_more(server, tmp_path, caplog):
    rules = re.findall(r"ACL SETUSER .*", MANUAL.read_text().replace("\\\n", " "))
    for rule in rules:
        server.redis.execute_command(*shlex.split(rule))

    def url(user):
        return server.url.replace("//", f"//{user}:PASSWORD@")

    with (
        Site(url("worker"), "streamfilter", tmp_path, server.redis) as site,
        Client(url("producer")) as producer,
        Client(url("moderator")) as moderator,
    ):
        site.train().run("configure", "--partitions", 2, "--max-examples", 60, "--retention", "1h")
        site.redis.xadd(site.key("messages"), {"text": "old"}, "1-1")
        site.strand("messages")
        site.start(claim_after=0.05)
        verdicts = [producer.ask(SPAM, timeout=30) for _ in range(2)]
        for feedback in (
            *(moderator.label("ham", entry=verdict.entry) for verdict in verdicts),
            moderator.forget(entry=verdicts[0].entry),
            moderator.label("spma", HAM),
        ):
            moderator.receipt(feedback, timeout=30)
        assert len(list(producer.verdicts("blocker", timeout=0.3))) == 3
        eventually(lambda: not site.redis.xrange(site.key("messages"), "1-1", "1-1"))
        site.run("dead", "retry")
        site.run("configure", "--tokenizer", "words")
        site.run("export", tmp_path / "backup")
        site.run("import", tmp_path / "backup", "--replace")
        site.run("check")
        site.run("status")
        denied = {entry["object"] for entry in server.redis.acl_log()}
        assert denied <= {"config|get"}

        with pytest.raises(StoreError, match="refused"):
            producer.label("ham", SPAM)
        with pytest.raises(StoreError, match="refused"):
            moderator.send(SPAM)
        for user in "producer", "moderator":
            site.run("examples", "--url", url(user), status=1)
        site.run("status", "--name", "other", status=1)
    assert not [record for record in caplog.records if "refused" in record.message]


@pytest.fixture
def secure(launch, tmp_path):
    """Starts a TLS server with a certificate for one name. Gives it, and the end of its URL."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")

    def start(name, *options):
        key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 2"
        names = ["-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
        subprocess.run([*request.split(), *names], check=True, capture_output=True)
        files = ["--tls-key-file", key, "--tls-cert-file", certificate]
        files += ["--tls-ca-cert-file", certificate]
        server = launch("--tls-port", str(port), "--tls-auth-clients", "no", *files, *options)
        return server, f"{port}?ssl_ca_certs={certificate}"

    return start


def cluster_of_one(start, *options):
    """It announces its IP address."""
    options += "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1"
    started = start(*options, "--cluster-port", str(free_port()))
    node = (started[0] if isinstance(started, tuple) else started).redis
    node.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    eventually(lambda: b"cluster_state:ok" in node.execute_command("CLUSTER", "INFO"))
    return started


def test_tls_checks_the_certificate(secure, tmp_path):
    server, end = secure("IP:127.0.0.1")
    with Site(f"rediss://127.0.0.1:{end}", "f", tmp_path, server.redis) as site:
        site.train().start()
        assert site.client.ask(SPAM, timeout=30).label == "spam"
        for url, cause in (
            (site.url.partition("?")[0], "certificate verify failed: self-signed certificate"),
            (site.url.replace("127.0.0.1", "localhost"), "certificate is not for localhost"),
            (site.url + "-missing", "No such file"),
        ):
            assert cause in site.run("status", "--url", url, status=1).stderr


@pytest.mark.parametrize("announced", ["127.0.0.1", "localhost"])
def test_a_tls_node_shows_a_certificate_for_the_urls_host(secure, tmp_path, announced):
    host, name = ("localhost", "DNS") if announced == "127.0.0.1" else ("127.0.0.1", "IP")
    options = ["--tls-cluster", "yes"]
    if announced == "localhost":
        options += "--cluster-announce-hostname", announced
        options += "--cluster-preferred-endpoint-type", "hostname"
    server, end = cluster_of_one(secure, f"{name}:{host}", *options)
    with Site(f"rediss://{host}:{end}", "f", tmp_path, server.redis) as site:
        assert site.train().ask(text=SPAM)["label"] == "spam"


def test_a_tls_node_may_show_a_certificate_for_itself_and_for_no_other(secure):
    _, end = secure("IP:127.0.0.1")
    target = parse(f"rediss://another-node.invalid:{end}")
    port = target.addresses[0][1]
    link.Link(("127.0.0.1", port), target.options).close()
    with pytest.raises(StoreError, match=r"not for another-node\.invalid or localhost"):
        link.Link(("localhost", port), target.options)


def test_a_unix_socket_to_a_cluster_is_refused_in_one_line(launch, tmp_path):
    server = cluster_of_one(launch, "--unixsocket", str(tmp_path / "s"))
    with Site(f"unix://{tmp_path}/s", "f", tmp_path, server.redis) as site:
        [line] = site.run("status", status=2).stderr.splitlines()
        assert "node of a cluster" in line


def rotate(server, password):
    server.redis.execute_command(
        "ACL", "SETUSER", "app", "reset", "on", f">{password}", "~*", "+@all"
    )


def test_a_password_file_is_read_again(server, tmp_path):
    url = server.url.replace("//", "//app@") + f"?password_file={tmp_path / 'password'}"
    with Site(url, "f", tmp_path, server.redis) as site:
        assert "No such file" in site.run("status", status=1).stderr
        site.file("password", "first\n")
        rotate(server, "first")
        site.train().start()
        assert site.client.ask(SPAM, timeout=30).label == "spam"
        site.file("password", "\ufeffsecond\r\n")
        rotate(server, "second")
        assert server.redis.client_kill_filter(user="app")
        assert site.client.ask(SPAM, timeout=30).label == "spam"
        site.file("password", "wrong-secret")
        assert "secret" not in site.run("status", status=1).stderr


class Tokens(redis.CredentialProvider):
    token = "first"

    def get_credentials(self):
        if not self.token:
            raise RuntimeError("a secret")
        return "app", self.token


def test_a_credential_provider_is_asked_again_before_a_token_expires(server, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "_RENEW_CREDENTIALS_AFTER", 0.2)
    rotate(server, "first")
    tokens = Tokens()
    with (
        Site(server.url, "f", tmp_path) as site,
        Client(server.url, "f", credential_provider=tokens) as client,
    ):
        worker = site.train().start(credential_provider=tokens)
        assert client.ask(SPAM, timeout=30).label == "spam"
        server.redis.execute_command("ACL", "SETUSER", "app", ">second")
        tokens.token = "second"
        server.redis.execute_command("ACL", "SETUSER", "app", "<first")

        def connections():
            assert client.ask(SPAM, timeout=30).label == "spam"
            return {each["id"] for each in server.redis.client_list() if each["user"] == "app"}

        old = connections()
        assert old
        eventually(lambda: len(old & connections()) <= 2)  # Spare ones go when they are next used.
        assert not worker.metrics.outages

        tokens.token = None
        server.redis.client_kill_filter(user="app")
        with pytest.raises(AccessError, match=r"provider raised RuntimeError$"):
            client.send(SPAM)
        eventually(lambda: not worker.ready)
        tokens.token = "second"
        assert client.ask(SPAM, timeout=30).label == "spam"


def test_a_unix_socket(launch, tmp_path):
    server = launch("--unixsocket", str(tmp_path / "s"))
    with Site(f"unix://{tmp_path}/s", "f", tmp_path, server.redis) as site:
        assert site.train().ask(text=SPAM)["label"] == "spam"
