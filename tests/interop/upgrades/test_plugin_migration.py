"""From Kafka 2.1 and ZooKeeper to Kafka with the plug-in."""

from collections.abc import Iterator

import pytest

from harness.clients import kcat_write, numbered, values
from harness.credentials import STORE_PASSWORD, Authority, as_pkcs12, plain_login, plain_users
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.waiting import wait_until_equal


@pytest.fixture(scope="module")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("credentials"), "authority")


# Where the defaults of Kafka 2.1 differ from the destination's.
INHERITED = {
    "max.message.bytes=1000012",
    f"message.timestamp.after.max.ms={2**63 - 1}",
    "min.insync.replicas=1",
}


@pytest.fixture(scope="module")
def old(shared_lab: Lab, authority: Authority) -> Iterator[Kafka]:
    settings = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.secure.plain.sasl.jaas.config": plain_users({"u": "secret"}, own="u"),
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": str(as_pkcs12(authority.issue("old"))),
        "ssl.keystore.password": STORE_PASSWORD,
    }
    listeners = {"SECURE": "SASL_SSL"}
    kafka = shared_lab.kafka("2.1.1", name="migrated", listeners=listeners, settings=settings)
    yield kafka
    kafka.kill()


@pytest.mark.parametrize(
    "secured", [pytest.param(False, marks=pytest.mark.long), True], ids=["plaintext", "SASL_SSL"]
)
def test_migration_from_zookeeper(
    combined: Host, old: Kafka, authority: Authority, topic: str, secured: bool
) -> None:
    orders, users = f"{topic}-orders", f"{topic}-users"
    new = combined.kafka
    mirror = Mirror("old-to-new", old, new)
    settings = {}
    if secured:
        mirror = Mirror("old-to-new", old, new, login=combined.login("admin"))
        settings = {
            "bootstrap.servers": old.nodes[1].addresses["SECURE"],
            "security.protocol": "SASL_SSL",
            "ssl.truststore.certificates": authority.certificate.read_text().replace("\n", " "),
            **plain_login("u", "secret"),
        }
    old.create_topic(orders, 2, configs={"retention.ms": "123456789"})
    old.create_topic(users, configs={"cleanup.policy": "compact"})
    with old.producer({"compression.type": "lz4"}) as producer:
        producer.send(orders, numbered("early", 100))
        producer.send_keyed(users, [("ada", "1")])
        old.commit_offsets(orders, {topic: 40})
        mirror.create(settings)
        mirror.start(f"{topic}-.*")
        producer.send(orders, numbered("late", 100))

    wait_until_equal(
        lambda: [(row["destinationOffset"], row["lag"]) for row in mirror.describe()],
        [(200, 0), (0, 0), (1, 0)],
    )
    mirror.wait_until_identical(orders, users)
    mirror.wait_for_groups(orders, [topic])
    wait_until_equal(lambda: new.topic_configs(orders), {"retention.ms=123456789", *INHERITED})
    wait_until_equal(lambda: new.topic_configs(users), {"cleanup.policy=compact", *INHERITED})
    mirror.stop()

    new.write(orders, ["migrated"])
    with new.consumer({"group.id": topic}) as consumer:
        consumer.subscribe(orders)
        read = values(consumer.read_to_end())
    assert read == [*numbered("early", 100)[40:], *numbered("late", 100), "migrated"]


def test_legacy_batches_reach_every_replica(
    combined: Host, old: Kafka, lab: Lab, topic: str
) -> None:
    source, destination = old, combined.kafka
    configs = {"message.format.version": "0.10.2", "retention.ms": "123456789"}
    source.create_topic(topic, configs=configs)
    for codec in ("none", "gzip"):
        kcat_write(source.address, topic, numbered(codec, 50), "-z", codec)
    mirror = lab.mirror(source, destination, topic)
    mirror.wait_until_identical(topic)
    destination.wait_until_in_sync(topic)
    destination.move_leader(topic)
    kcat_write(source.address, topic, numbered("later", 50), "-z", "gzip")
    mirror.wait_until_identical(topic)
    mirror.stop()
    destination.write(topic, ["own"])

    assert [batch.magic for batch in destination.agreed_batches(topic)][-3:] == [1, 2, 2]
    assert values(destination.read(topic)) == [*values(source.read(topic)), "own"]
    assert destination.topic_configs(topic) == {"retention.ms=123456789", *INHERITED}
