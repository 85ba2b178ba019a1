"""The plug-in's own machinery: its checks at start-up, its controller's writes, and its keys."""

import base64
import os
import re
import shutil
import signal
import struct
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from harness.credentials import plain_login, plain_users
from harness.java import NEWEST, java_command, kafka_home
from harness.kafka import Kafka, write_properties
from harness.lab import Lab
from harness.log_files import read_log
from harness.mirror import Mirror, cli
from harness.plugin.calls import fields
from harness.plugin.hosts import Host
from harness.process import PROGRAMS, output_of, run
from harness.waiting import eventually, wait_for, wait_until_equal

LAUNCHER = PROGRAMS / "kmirror-kafka-start"


def test_a_missing_internal_is_named_by_a_copy_of_the_launcher(lab: Lab) -> None:
    """Kafka 4.3 poses as 4.4, as a release would that had changed its internals."""
    moved = lab.folder / "with a space"
    (moved / "bin").mkdir(parents=True)
    shutil.copy(LAUNCHER, moved / "bin")
    shutil.copytree(PROGRAMS.parent / "lib", moved / "lib")
    (moved / "kafka").mkdir()
    (moved / "kafka" / "kafka-version.properties").write_text("version=4.4.7\n")
    variables = [f"KAFKA_HOME={kafka_home('4.3.2')}", f"CLASSPATH={moved}", "KAFKA_JMX_OPTS= "]

    result = run(["env", *variables, moved / "bin" / LAUNCHER.name, "never-read.properties"])
    assert result.returncode == 1
    assert "Kafka 4.4.7 lacks internals" in result.stderr
    # One that the plug-in calls, and one that it overrides.
    assert "kafka.network.RequestChannel sendResponse:" in result.stderr
    assert "kafka.server.ApiRequestHandler handle:" in result.stderr


def test_the_launcher_has_the_version_of_the_tool() -> None:
    tool = output_of([PROGRAMS / "kafka-cluster-mirrors", "--version"])
    assert output_of([LAUNCHER, "--version"]).split() == [LAUNCHER.name, tool.split()[-1]]


def test_the_launcher_names_a_wrong_home(lab: Lab) -> None:
    for home in ("", lab.folder, kafka_home(NEWEST) / "libs"):
        result = run(["env", f"KAFKA_HOME={home}", LAUNCHER, "never-read.properties"])
        assert result.returncode == 1
        assert "KAFKA_HOME" in result.stderr


def test_what_a_broker_cannot_run_with_is_named(lab: Lab) -> None:
    node = lab.kafka(plugin=True, start=False).nodes[1]

    def last_words(*arguments: str) -> str:
        result = run([*node.server.command, *arguments])
        assert result.returncode == 1
        (line,) = re.findall(r"^kmirror: .*", result.stderr, re.MULTILINE)
        return str(line)

    key = "mirror.num.replica.fetchers"
    assert key in last_words("--override", f"{key}=many")

    newer = fields(2, "what a later release wrote")
    (node.data / "kmirror.keys").write_bytes(newer)
    assert "kmirror.keys has format version 2" in last_words()
    assert (node.data / "kmirror.keys").read_bytes() == newer


def ensure_topic(name: str, id: bytes, partitions: int) -> bytes:
    return fields("EnsureTopic", name) + id + fields(partitions)


def raise_epoch(id: bytes, partition: int, epoch: int, at_least: int) -> bytes:
    return fields("RaiseEpoch") + id + fields(partition, epoch, at_least)


def write_record(mirror: str, id: bytes, epochs: tuple[int, int], value: bytes = b"") -> bytes:
    return fields("WriteRecord", fields(1, mirror) + id + fields(0, *epochs, value)) + b"\0"


def drop_record(mirror: str, id: bytes, epochs: tuple[int, int]) -> bytes:
    return write_record(mirror, id, epochs)[:-1] + b"\1"


def swap_catalog(format: int, version: int) -> bytes:
    return fields("SwapCatalog", struct.pack(">iqi", format, version, 0))


def catalog_part(version: int, position: int, portion: bytes = b"") -> bytes:
    where = struct.pack(">qi", version, position)
    return fields("WriteCatalogPart") + where + fields(portion, bytes(32)) + b"\1\0"


def test_only_a_broker_may_call_a_node(dedicated: Host, topic: str) -> None:
    creation = fields(1, ensure_topic(topic, uuid.uuid4().bytes, 1))
    calls = [(101, "OPERATIONS", creation), (101, "SYNC", b"")]
    calls += [(1, name, fields(1, 0)) for name in ("HELLO", "ENGINE", "SYNC")]
    for id, name, body in calls:
        assert "needs ClusterAction" in dedicated.caller("guest", id).call(name, body)
    assert topic not in dedicated.kafka.metadata().topics
    assert not dedicated.caller("broker", 101).call("OPERATIONS", creation)
    wait_for(lambda: topic in dedicated.kafka.metadata().topics, "the broker's own call")


def test_the_controller_checks_each_write_and_never_resigns(dedicated: Host, topic: str) -> None:
    kafka = dedicated.kafka
    controller = dedicated.caller("broker", 101)
    id, other = uuid.uuid4().bytes, uuid.uuid4().bytes
    steps = [
        (ensure_topic(topic, id, 1), ""),
        (ensure_topic(topic, id, 2), ""),
        (ensure_topic(topic, id, 1), ""),
        (ensure_topic(topic, other, 3), "CONFLICT"),
        (ensure_topic("other", id, 1), "CONFLICT"),
        (ensure_topic(topic, id, 20_000), "RETRIABLE"),
        (ensure_topic("other", other, 20_000), "RETRIABLE"),
        (ensure_topic("other", other, 2**31 - 1), "INVALID"),
        (ensure_topic("other", other, -1), "INVALID"),
        (ensure_topic("other", bytes(16), 1), "INVALID"),
        (ensure_topic("__cluster_metadata", other, 1), "INVALID"),
        (ensure_topic("../other", other, 1), "INVALID"),
        (ensure_topic("other", other, 1) + fields(1, -1), "INVALID"),
        (ensure_topic("other", other, 1) + fields(1, 2**31 - 1), "INVALID"),
        (raise_epoch(id, 0, 0, 2**31 - 1), "INVALID"),
        (raise_epoch(id, 0, 0, 40), ""),
        (raise_epoch(id, 0, 0, 50), "FENCED"),
        (raise_epoch(id, 0, 40, -5), ""),
        (raise_epoch(id, -1, 0, 50), "FENCED"),
        (raise_epoch(other, 0, 0, 50), "FENCED"),
        # Larger than one setting, then smaller: no piece of the first may be left over.
        (write_record("m", id, (5, 1), bytes(100_000)), ""),
        (write_record("m", id, (5, 1)), "CONFLICT"),
        (write_record("m", id, (4, 2)), "FENCED"),
        (write_record("m", id, (5, 2), b"x"), ""),
        (write_record("m", id, (5, 3), bytes(2 << 20)), "INVALID"),
        (write_record("m" * 40_000, id, (5, 1)), "INVALID"),
        (drop_record("m", id, (5, 2)), "CONFLICT"),
        (drop_record("m", id, (5, 3)), ""),
        (drop_record("m", id, (0, 1)), ""),
        (swap_catalog(1, 10**9), "CONFLICT"),
        (swap_catalog(2, 1), "UNSUPPORTED"),
        (fields("SwapCatalog", b"\0"), "CORRUPT"),
        (fields("SwapCatalog", bytes(6 << 20)), "INVALID"),
        (catalog_part(10**9, 0), "CONFLICT"),
        (catalog_part(10**9, -1), "INVALID"),
        (catalog_part(10**9, 3_072_000 * 28), "INVALID"),
        (catalog_part(10**9, 0, bytes(3_072_001)), "INVALID"),
    ]
    errors = controller.perform([operation for operation, _ in steps])
    assert [error.split(":")[0] for error in errors] == [kind for _, kind in steps], errors

    for body in (b"", fields(-1), fields(20_000), fields(1, 2**31 - 1), fields(1, fields("New"))):
        assert controller.call("OPERATIONS", body)
    assert "format version 2" in controller.call("OPERATIONS", fields(0), version=2)

    def epochs() -> list[int]:
        return [state.epoch for _, state in sorted(kafka.metadata().topics.get(topic, {}).items())]

    wait_for(lambda: epochs() == [40, 0], "the topic and its epoch")
    assert kafka.topic_id(topic) == base64.urlsafe_b64encode(id).decode().rstrip("=")
    assert "other" not in kafka.metadata().topics
    assert "Renouncing" not in kafka.controllers[101].server.output()


@pytest.fixture
def guarded(lab: Lab) -> tuple[Kafka, dict[str, str]]:
    """A source that wants a password, and a mirror's settings for it."""
    users = plain_users({"mirror": "correct-horse"}, own="mirror")
    settings = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": users,
    }
    source = lab.kafka(settings=settings, listeners={"LOGIN": "SASL_PLAINTEXT"})
    return source, {
        "bootstrap.servers": source.nodes[1].addresses["LOGIN"],
        "security.protocol": "SASL_PLAINTEXT",
        **plain_login("mirror", "correct-horse"),
    }


def test_keys_reach_a_late_broker_and_a_stop_needs_none(
    dedicated: Host, guarded: tuple[Kafka, dict[str, str]], topic: str
) -> None:
    (source, settings), kafka = guarded, dedicated.kafka
    source.create_topic(topic)
    source.write(topic, ["first"])
    kafka.stop(3)
    mirror = Mirror("guarded", source, kafka)
    mirror.create(settings)
    kafka.start(3)
    mirror.start(topic)
    mirror.wait_until_identical(topic)
    kafka.wait_until_in_sync(topic)
    if kafka.partition(topic).leader != 3:
        kafka.move_leader(topic, to=3)
    source.write(topic, ["through the late broker"])
    mirror.wait_until_identical(topic)

    for node in kafka.nodes.values():
        assert node.server.stop() in (0, 143)
        keys = node.data / "kmirror.keys"
        assert keys.stat().st_mode & 0o077 == 0
        keys.unlink()
    kafka.start()
    assert "no key for secrets/guarded" in kafka.nodes[1].server.output()
    mirror.stop()

    source.write(topic, ["with the password given again"])
    mirror.run("--alter", "--mirror-config", mirror.config_file(settings))
    mirror.start(topic)
    mirror.wait_until_identical(topic)


def test_a_mirror_stays_until_every_replica_has_its_stop(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str
) -> None:
    destination = dedicated.kafka
    kafka.create_topic(topic)
    kafka.write(topic, ["record"])
    mirror = lab.mirror(kafka, destination, topic)
    mirror.wait_until_identical(topic)
    destination.stop(3)
    mirror.stop()
    assert f"{topic}-0 on broker 3 is not in sync" in mirror.refusal("--delete")

    destination.start(3)
    wait_for(lambda: run(mirror.command("--delete")).returncode == 0, "the deletion")
    # It has the stop by then, though Kafka may have yet to put it back into the ISR.
    replicas = destination.replica_batches(topic)
    assert replicas[3] == replicas[destination.partition(topic).leader]


@pytest.mark.long
def test_a_frozen_broker_is_given_up_once_kafka_fences_it(
    dedicated: Host, kafka: Kafka, lab: Lab, topic: str
) -> None:
    """As with a machine that has lost power, its connections stay open and nothing answers."""
    nodes = dedicated.kafka.nodes
    kafka.create_topic(topic)
    mirror = lab.mirror(kafka, dedicated.kafka, topic)
    mirror.wait_until_identical(topic)
    log_start = len(nodes[1].server.output())
    os.kill(nodes[3].server.pid, signal.SIGSTOP)
    try:
        assert topic in output_of(cli(nodes[1].address, "--describe", "--json"))
        # Kafka's client logs this when a call runs into its time-out.
        timed_out = r"kmirror-to-broker\] Disconnecting from node \d+ due to request timeout"
        assert not re.search(timed_out, nodes[1].server.output()[log_start:])
    finally:
        os.kill(nodes[3].server.pid, signal.SIGCONT)


def process_ending_in(arguments: str) -> int:
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if file.read_bytes().endswith(arguments.encode()):
                return int(file.parent.name)
    raise AssertionError(f"no process has the arguments {arguments!r}")


def test_a_daemon_of_4_3_with_a_dynamic_quorum_mirrors(kafka: Kafka, lab: Lab, topic: str) -> None:
    """Kafka's own quick start formats a node like this, and its stop script looks for this word."""
    host = lab.kafka("4.3.2", name="standalone", plugin=True, start=False)
    node = host.nodes[1]
    static = node.properties.read_text()
    node.properties.write_text(static.replace("quorum.voters=1@", "quorum.bootstrap.servers="))
    shutil.rmtree(node.data)
    tool = ["kafka.tools.StorageTool", "format", "--standalone", "--cluster-id", "A" * 21 + "g"]
    output_of(java_command("4.3.2", *tool, "-c", node.properties))

    *launcher, properties = node.server.command
    output_of([*launcher, "-daemon", properties])
    log = host.folder / "kafkaServer.out"
    pid = eventually(lambda: process_ending_in(f"\0kafka.Kafka\0{properties}\0"))
    lab.callback(os.kill, pid, signal.SIGKILL)
    wait_for(lambda: "Cluster mirroring is ready" in log.read_text(), "the daemon")

    kafka.create_topic(topic)
    kafka.write(topic, ["record"])
    file = write_properties(host.folder / "m.properties", {"bootstrap.servers": kafka.address})
    output_of(cli(node.address, "--create", "--mirror", "m", "--mirror-config", file))
    output_of(cli(node.address, "--start", "--mirror", "m", "--topics", topic))
    wait_until_equal(lambda: read_log(node.data / f"{topic}-0"), kafka.batches(topic))
