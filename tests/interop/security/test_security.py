"""Mirrors from a secured Kafka. One broker has a listener for each kind of security."""

import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from conftest import lab_for
from harness.clients import Settings, numbered
from harness.credentials import STORE_PASSWORD, Authority, as_jks, as_pkcs12, write_token
from harness.java import Driver
from harness.kafka import AUTHORIZER, write_properties
from harness.lab import Lab
from harness.mirror import Mirror, cli
from harness.process import LOOPBACK, run
from harness.waiting import eventually

MODULES = "org.apache.kafka.common.security"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "BRIEF": "SASL_PLAINTEXT"}
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")


def login(mechanism: str, user: str = "alice", password: str = "") -> Settings:
    module = "plain.PlainLoginModule" if mechanism == "PLAIN" else "scram.ScramLoginModule"
    options = f'username="{user}" password="{password or f"{user}-secret"}"'
    return {
        "sasl.mechanism": mechanism,
        "sasl.jaas.config": f"{MODULES}.{module} required {options};",
    }


def token(file: Path) -> Settings:
    return {"sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url": file.as_uri()}


def broker_settings(authority: Authority) -> Settings:
    plain = f'{MODULES}.plain.PlainLoginModule required user_alice="alice-secret"'
    plain += ' user_bob="bob-secret" user_carol="carol-secret";'
    oauth = f"{MODULES}.oauthbearer.OAuthBearerLoginModule required"
    oauth += ' unsecuredLoginStringClaim_sub="broker";'
    modules = {"PLAIN": plain, "OAUTHBEARER": oauth}
    modules |= dict.fromkeys(SCRAM, f"{MODULES}.scram.ScramLoginModule required;")
    return {
        **AUTHORIZER,
        "super.users": "User:ANONYMOUS;User:alice;User:CN=alice",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(authority.issue("kafka")),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(authority.certificate),
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": ",".join(modules),
        **{f"listener.name.login.{m.lower()}.sasl.jaas.config": c for m, c in modules.items()},
        "listener.name.brief.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.brief.plain.sasl.jaas.config": plain,
        "listener.name.brief.plain.connections.max.reauth.ms": "6000",
    }


class Site:
    """The secured Kafka, our broker, and the credentials that lead from one to the other."""

    def __init__(self, lab: Lab) -> None:
        self.folder = lab.folder / "credentials"
        self.folder.mkdir()
        self.authority = Authority(self.folder, "authority")
        self.kafka = lab.kafka(
            settings=broker_settings(self.authority),
            listeners=LISTENERS,
            format_arguments=tuple(
                f"--add-scram={mechanism}=[name=alice,password=alice-secret]" for mechanism in SCRAM
            ),
        )
        self.broker = lab.broker(settings={"mirror.credential.dirs": str(self.folder)})

    def through(self, listener: str, more: Settings = {}) -> dict[str, str]:
        return {
            "bootstrap.servers": self.kafka.nodes[1].addresses[listener],
            "security.protocol": LISTENERS[listener],
            "ssl.truststore.location": str(self.authority.certificate),
            **more,
        }

    def fill(self, topic: str) -> None:
        self.kafka.create_topic(topic)
        self.kafka.write(topic, numbered("x" * 1000, 300))

    def mirror(self, topic: str, settings: Settings) -> Mirror:
        """A mirror of one topic, once it has caught up."""
        mirror = Mirror(topic, self.kafka, self.broker)
        mirror.create({"topics.include": "", **settings})
        mirror.start(topic)
        mirror.wait_until_identical(topic)
        return mirror

    def copy(self, topic: str, settings: Settings) -> Mirror:
        self.fill(topic)
        return self.mirror(topic, settings)

    def refusal(self, settings: Settings) -> str:
        """The one line with which --create fails."""
        mirror = Mirror("refused", self.kafka, self.broker)
        file = mirror.config_file(settings)
        [line] = mirror.refusal("--create", "--mirror-config", file).splitlines()
        return line


@pytest.fixture(scope="module")
def site(
    request: pytest.FixtureRequest, driver: Driver, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Site]:
    with lab_for(request, driver, tmp_path_factory.mktemp("security")) as lab:
        site = Site(lab)
        yield site
        assert "-secret" not in site.broker.server.output()


def test_tls_with_a_truststore_from_keytool(site: Site, topic: str) -> None:
    store = {
        "ssl.truststore.location": str(site.authority.java_truststore("PKCS12")),
        "ssl.truststore.password": STORE_PASSWORD,
    }
    site.copy(topic, site.through("TLS", store))


@pytest.mark.parametrize("kind", ["PEM", "PKCS12", "PKCS12-RC2", "JKS"])
def test_mutual_tls(site: Site, topic: str, kind: str) -> None:
    store = {"ssl.keystore.location": str(pem := site.authority.issue("alice"))}
    if kind.startswith("PKCS12"):
        options = ["-legacy"] if kind.endswith("RC2") else []
        store["ssl.keystore.location"] = str(as_pkcs12(pem, *options))
        store["ssl.keystore.password"] = STORE_PASSWORD
    if kind == "JKS":
        store["ssl.keystore.location"] = str(as_jks(pem, "key-secret"))
        store["ssl.keystore.password"] = STORE_PASSWORD
        store["ssl.key.password"] = "key-secret"
    site.copy(topic, site.through("MUTUAL", {"ssl.keystore.type": kind, **store}))


@pytest.mark.parametrize("mechanism", ["PLAIN", *SCRAM])
def test_a_password(site: Site, topic: str, mechanism: str) -> None:
    site.copy(topic, site.through("LOGIN", login(mechanism)))


def test_a_token(site: Site, topic: str) -> None:
    site.copy(topic, site.through("LOGIN", token(write_token(site.folder / "jwt", "alice", 3600))))


def test_two_mirrors_each_read_with_their_own_rights(site: Site, topic: str) -> None:
    """Read on a topic is all that a copy needs."""
    topics = {user: f"{topic}-{user}" for user in ("bob", "carol")}
    for user, own in topics.items():
        site.fill(own)
        allow = ["--add", "--allow-principal", f"User:{user}", "--operation", "Read"]
        site.kafka.tool("kafka-acls", *allow, "--topic", own)
    mirrors = [
        site.mirror(own, site.through("LOGIN", login("PLAIN", user)))
        for user, own in topics.items()
    ]
    for mirror in mirrors:
        site.kafka.write(mirror.name, ["more"])
        mirror.wait_until_identical(mirror.name)

    site.fill(private := f"{topic}-private")
    assert run(mirrors[0].command("--start", "--topics", private)).returncode == 1
    assert private not in site.broker.metadata().topics


def test_logs_in_again_without_losing_a_connection(site: Site, topic: str) -> None:
    mirror = site.copy(topic, site.through("BRIEF", login("PLAIN")))
    port = int(site.kafka.nodes[1].addresses["BRIEF"].split(":")[1])
    before = connections_to(port)
    assert before

    # The session is measured by the broker's clock, so more than its lifetime must really pass.
    end = time.monotonic() + 8
    while time.monotonic() < end:
        site.kafka.write(topic, ["more"])
        mirror.wait_until_identical(topic)
        time.sleep(0.5)

    assert before <= connections_to(port)


def connections_to(port: int) -> set[str]:
    """The local ends of the established connections."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return {row[1] for row in rows if row[2].endswith(f":{port:04X}") and row[3] == "01"}


@pytest.mark.parametrize("mistake", ["password", "authority", "host"])
def test_bad_credentials_show_their_cause_and_copy_nothing(
    site: Site, topic: str, mistake: str
) -> None:
    good = site.through("LOGIN", login("SCRAM-SHA-512"))
    change, cause = {
        "password": (
            login("SCRAM-SHA-512", password="wrong-secret"),
            "SASL SCRAM-SHA-512 authentication failed",
        ),
        "authority": (
            {"ssl.truststore.location": str(Authority(site.folder, "stranger").certificate)},
            "certificate is not trusted",
        ),
        "host": (
            {"bootstrap.servers": good["bootstrap.servers"].replace(LOOPBACK, "localhost")},
            "certificate is not for the host name localhost",
        ),
    }[mistake]
    assert cause in site.refusal({**good, **change})
    mirror = site.copy(topic, good)
    copied = site.broker.batches(topic)

    def alter(settings: Settings) -> None:
        file = mirror.config_file({"topics.include": "", **settings})
        mirror.run("--alter", "--mirror-config", file)

    def shows_the_cause() -> None:
        assert cause in (mirror.status(topic)["errorMessage"] or "")

    alter({**good, **change})
    eventually(shows_the_cause)
    site.kafka.write(topic, ["unseen"])
    eventually(shows_the_cause)
    assert site.broker.batches(topic) == copied
    assert "-secret" not in mirror.run("--describe") + mirror.run("--describe", "--json")

    alter(good)
    mirror.wait_until_identical(topic)


def test_each_mistake_says_what_to_do(site: Site) -> None:
    expired = token(write_token(site.folder / "expired", "alice", -3600))
    jceks = {"ssl.truststore.location": str(site.authority.java_truststore("JCEKS"))}
    stranger = {"ssl.keystore.location": str(Authority(site.folder, "other").issue("mallory"))}
    plaintext = {"security.protocol": "PLAINTEXT"}
    for settings, advice in [
        (site.through("TLS", jceks), "keytool -importkeystore"),
        (site.through("TLS", plaintext), "set security.protocol to SSL"),
        (site.through("TLS", {"bootstrap.servers": site.kafka.address}), "listener use TLS?"),
        (site.through("TLS", {"security.protocol": "SASL_SSL", **login("PLAIN")}), "no login"),
        (site.through("MUTUAL"), "client certificate"),
        (site.through("MUTUAL", stranger), "client certificate"),
        (site.through("BRIEF", plaintext), "requires SASL"),
        (site.through("BRIEF", login("SCRAM-SHA-256")), "offers only PLAIN"),
        (site.through("LOGIN", {"sasl.mechanism": "NTLM"}), "use a listener that offers"),
        (site.through("LOGIN", login("PLAIN", password="wrong-secret")), "Invalid username"),
        (site.through("LOGIN", expired), "invalid_token"),
    ]:
        assert advice in site.refusal(settings)


def test_the_tool_logs_in_with_its_command_config(site: Site) -> None:
    """Stock Kafka has no mirroring, which the tool can learn only once it is logged in."""
    for password, outcome in [("alice-secret", "no cluster mirroring"), ("no", "authentication")]:
        settings = site.through("LOGIN", login("SCRAM-SHA-256", password=password))
        address = settings.pop("bootstrap.servers")
        file = write_properties(site.folder / "command.properties", settings)
        assert outcome in run(cli(address, "--list", "--command-config", file)).stderr
