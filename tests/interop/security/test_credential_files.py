"""A mirror reads only the files that its broker's operator has set aside, on each host."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from conftest import lab_for
from harness.broker import Broker
from harness.clients import Settings, values
from harness.credentials import Authority, write_token
from harness.java import Driver
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.proxies.tap import Tap
from harness.waiting import eventually

DIRS = "mirror.credential.dirs"
TOKEN_URL = "sasl.oauthbearer.token.endpoint.url"
FILE_SETTINGS = (TOKEN_URL, "ssl.keystore.location", "ssl.truststore.location")


@pytest.fixture(scope="module")
def source(
    request: pytest.FixtureRequest, driver: Driver, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Kafka]:
    module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
    settings = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.login.oauthbearer.sasl.jaas.config": (
            f'{module} unsecuredLoginStringClaim_sub="broker";'
        ),
    }
    with lab_for(request, driver, tmp_path_factory.mktemp("token-source")) as lab:
        yield lab.kafka(settings=settings, listeners={"LOGIN": "SASL_PLAINTEXT"})


def naming(setting: str, file: Path, server: str) -> dict[str, str]:
    return {
        "bootstrap.servers": server,
        "security.protocol": "SASL_PLAINTEXT" if setting == TOKEN_URL else "SSL",
        "sasl.mechanism": "OAUTHBEARER",
        setting: f"file://{file}" if setting == TOKEN_URL else str(file),
    }


def refusal(mirror: Mirror, settings: Settings) -> str:
    return mirror.refusal("--create", "--mirror-config", mirror.config_file(settings))


def restart_without_the_setting(host: Kafka | Broker) -> None:
    if isinstance(host, Broker):
        host.stop()
        assert str(host.server.command[-1]).startswith(DIRS)
        host.server.command = host.server.command[:-2]
    else:
        host.stop(1)
        file = host.nodes[1].properties
        file.write_text(file.read_text().replace(DIRS, f"#{DIRS}"))
    host.start()


@pytest.mark.parametrize("kind", ["plug-in", "single-node broker"])
def test_no_file_leaves_unless_it_is_set_aside(
    source: Kafka, lab: Lab, topic: str, kind: str
) -> None:
    (folder := lab.folder / "mirrors").mkdir()
    meant = write_token(folder / "token", "mirror", 3600)
    private = write_token(lab.folder / "token", "the-broker-itself", 3600)
    (folder / "link").symlink_to(private)
    allowed = {DIRS: str(folder)}
    host: Kafka | Broker = (
        lab.kafka(name="b", plugin=True, settings=allowed)
        if kind == "plug-in"
        else lab.broker(settings=allowed)
    )
    tap = lab.enter_context(closing(Tap(source.nodes[1].addresses["LOGIN"])))
    mirror, prying = Mirror("meant", source, host), Mirror("prying", source, host)

    for file in (private, folder / "link", folder / "../token"):
        assert "does not allow" in refusal(prying, naming(TOKEN_URL, file, tap.address))
    source.create_topic(topic)
    source.write(topic, ["copied"])
    mirror.create(naming(TOKEN_URL, meant, tap.address))
    mirror.start(topic)
    mirror.wait_until_identical(topic)
    assert meant.read_bytes().strip() in tap.recorded(), "the tap would show a token"

    # This leaves what release 1.0.0 stored by default: a mirror with a path, and no setting.
    restart_without_the_setting(host)

    def names_both_settings() -> None:
        error = mirror.status(topic)["errorMessage"] or ""
        assert TOKEN_URL in error
        assert DIRS in error

    eventually(names_both_settings)
    for setting in FILE_SETTINGS:
        answers = {
            refusal(prying, naming(setting, file, tap.address)).replace(str(file), "FILE")
            for file in (private, lab.folder / "absent", folder)
        }
        assert [setting in answer and DIRS in answer for answer in answers] == [True]
    mirror.stop()
    host.write(topic, ["own"])
    assert values(host.read(topic)) == ["copied", "own"]
    assert private.read_bytes().strip() not in tap.recorded()


def test_the_single_node_brokers_data_is_never_allowed(source: Kafka, lab: Lab) -> None:
    broker = lab.broker(settings={DIRS: "/"})
    mirror = Mirror("prying", source, broker)
    settings = naming("ssl.keystore.location", broker.data / "any", source.address)
    assert "does not allow" in refusal(mirror, settings)


def test_kafkas_own_data_and_keys_are_never_allowed(source: Kafka, lab: Lab) -> None:
    authority = Authority(lab.folder, "authority")
    own = authority.issue("kafka")
    renewed, lent = (Path(shutil.copy(own, lab.folder / name)) for name in ("renewed", "lent"))
    key = "listener.name.tls.ssl.keystore.location"
    provided = lab.folder / "provided"
    provided.write_text("type=PEM\n")
    settings = {
        DIRS: str(lab.folder),
        key: str(own),
        "config.providers": "file",
        "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
        "ssl.keystore.type": f"${{file:{provided}:type}}",
    }
    kafka = lab.kafka(name="b", plugin=True, settings=settings, listeners={"TLS": "SSL"})
    mirror, data = Mirror("prying", source, kafka), kafka.nodes[1].data

    def answer(file: Path) -> str:
        return refusal(mirror, naming("ssl.keystore.location", file, source.address))

    def check_refused(file: Path) -> None:
        assert "does not allow" in answer(file), file

    (lab.folder / "hard").hardlink_to(own)
    links = {"soft": own, "present": data / "meta.properties", "future": data / "no", "to": data}
    for name, target in links.items():
        (lab.folder / name).symlink_to(target)
    for name in (own.name, "hard", "soft", "present", "future", "to/not-yet"):
        check_refused(lab.folder / name)
    check_refused(kafka.nodes[1].properties)
    check_refused(provided)

    change = ["--alter", "--broker", "1", "--add-config", f"{key}={renewed}"]
    kafka.tool("kafka-configs", *change)
    eventually(lambda: check_refused(renewed))
    check_refused(own)
    assert "does the listener use TLS?" in answer(lent), "a copy that is set aside is read"
