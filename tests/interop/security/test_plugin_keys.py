"""The keys that seal mirrors' secrets reach every broker, and no observer of the network."""

import base64
import os
import re
import shutil
from contextlib import closing

from harness.credentials import plain_login, plain_users
from harness.kafka import Kafka, Node, Quorum
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.calls import fields
from harness.plugin.hosts import Host
from harness.plugin.stored import RELEASES
from harness.process import LOOPBACK, free_port
from harness.proxies.tap import Tap
from harness.waiting import wait_for, wait_until_equal

PASSWORDS = {"first": "correct-horse-battery", "second": "staple-of-the-second"}


class Tapped(Kafka):
    """Two brokers and a controller, whose every byte to each other is recorded, in plaintext."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._taps: list[Tap] = []
        super().__init__(
            lab.driver,
            lab.folder / "tapped",
            size=2,
            settings={"inter.broker.listener.name": "BROKERS"},
            listeners={"BROKERS": "PLAINTEXT"},
            quorum=Quorum(1, dedicated=True),
            plugin=True,
        )
        lab.callback(self.kill)
        controller = self.controller_address(101)
        tap = self._tap(controller)
        for node in self.nodes.values():
            node.properties.write_text(node.properties.read_text().replace(controller, tap))

    def recorded(self) -> bytes:
        return b"".join(tap.recorded() for tap in self._taps)

    def _tap(self, server: str) -> str:
        self._taps.append(self._lab.enter_context(closing(Tap(server))))
        return self._taps[-1].address

    def _listener_addresses(self, name: str) -> tuple[str, str]:
        bound = f"{LOOPBACK}:{free_port()}"
        return bound, self._tap(bound) if name == "BROKERS" else bound


def keys_of(node: Node) -> set[bytes]:
    """After the format and the count, each key follows its length."""
    file = node.data / "kmirror.keys"
    content = file.read_bytes() if file.exists() else b""
    return {content[at + 4 : at + 36] for at in range(8, len(content), 36)}


def readable(secrets: set[bytes], recorded: bytes) -> list[bytes]:
    """Those that are there as they are, in hex, or in Base64 at any alignment."""

    def spellings(raw: bytes) -> list[bytes]:
        return [raw, raw.hex().encode(), *(base64.b64encode(raw[n:])[:-4] for n in range(3))]

    return [raw for raw in secrets if any(text in recorded for text in spellings(raw))]


def test_no_key_or_secret_is_readable_between_nodes(lab: Lab, topic: str) -> None:
    users = plain_users(PASSWORDS, own="first")
    source = lab.kafka(
        settings={
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.login.plain.sasl.jaas.config": users,
        },
        listeners={"LOGIN": "SASL_PLAINTEXT"},
    )
    source.create_topic(topic, 2)
    kafka = Tapped(lab)
    one, two = kafka.nodes.values()
    shutil.copy(RELEASES[0] / "kmirror.keys", one.data)
    [inherited] = keys_of(one)

    def through(node: Node) -> Mirror:
        return Mirror("guarded", source, kafka, login={"bootstrap.servers": node.address})

    def login(user: str) -> dict[str, str]:
        return {
            "bootstrap.servers": source.nodes[1].addresses["LOGIN"],
            "security.protocol": "SASL_PLAINTEXT",
            **plain_login(user, PASSWORDS[user]),
        }

    def check_both_log_in() -> None:
        for partition in range(2):
            source.write(topic, ["record"], partition)
        through(one).wait_until_identical(topic)
        assert {kafka.partition(topic, partition).leader for partition in range(2)} == {1, 2}

    # Like one of release 1.0.0, a broker without the plug-in publishes no public key.
    kafka.use_plugin(False, 2)
    kafka.start()
    wait_for(lambda: "broker 2 runs without" in one.server.output(), "the greeting")
    through(one).create(login("first"))
    kafka.stop(2)
    kafka.use_plugin(True)
    kafka.start(2)
    through(one).start(topic)
    check_both_log_in()

    through(two).run("--alter", "--mirror-config", through(two).config_file(login("second")))
    wait_until_equal(lambda: len(keys_of(one)), 3)
    # Its next run has another public key.
    kafka.stop(2)
    (two.data / "kmirror.keys").unlink()
    kafka.start(2)
    check_both_log_in()
    for action in ("--verify", "--describe", "--stop"):
        through(two).run(action)
    through(two).run("--start", "--dry-run", "--topics", topic)

    keys, recorded = keys_of(one), kafka.recorded()
    assert inherited in keys
    assert keys_of(two) == keys
    assert readable(keys | {word.encode() for word in PASSWORDS.values()}, recorded) == []
    assert all(fields(call) in recorded for call in ("HELLO", "KEYS", "ENGINE", "OPERATIONS"))


def test_a_key_from_release_1_0_0_is_taken_and_passed_on(dedicated: Host) -> None:
    key = os.urandom(32)
    assert not dedicated.caller("broker", 1).call("HELLO", fields(1, 1, key))
    nodes = dedicated.kafka.nodes.values()
    wait_for(lambda: all(key in keys_of(node) for node in nodes), "every broker to have it")


def test_a_public_key_cannot_be_replaced(dedicated: Host) -> None:
    node, controller = dedicated.kafka.nodes[1], dedicated.caller("broker", 101)
    # A broker that has taken a key from another has published its own.
    key = os.urandom(32)
    assert not dedicated.caller("broker", 2).call("HELLO", fields(1, 1, key))
    wait_for(lambda: key in keys_of(node), "the handover")
    epochs = re.findall(r"registered broker 1 with broker epoch (\d+)", node.server.output())
    epoch = int(epochs[-1])

    def publish(broker: int, epoch: int, public_key: bytes) -> str:
        operation = fields("PublishKey", broker) + epoch.to_bytes(8, "big") + fields(public_key)
        return controller.perform([operation])[0]

    assert "has published another key" in publish(1, epoch, b"another")
    assert "is not registered" in publish(1, epoch + 1, b"another")
    assert "is not registered" in publish(77, epoch, b"another")
    assert "1024 bytes" in publish(1, epoch, bytes(1025))

    for body in (b"", fields(2), fields(1, b"no key", bytes(60))):
        assert dedicated.caller("broker", 1).call("KEYS", body)
    assert "needs ClusterAction" in dedicated.caller("guest", 1).call("KEYS", b"")
