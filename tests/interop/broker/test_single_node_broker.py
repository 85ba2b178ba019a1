"""The single-node broker on its own, under real clients and Kafka's tools."""

import re

import pytest

from harness.clients import kcat_read, kcat_write, numbered, values
from harness.java import JavaError
from harness.lab import Lab
from harness.process import Server, output_of, run
from harness.waiting import wait_for


def test_kafkas_tools_change_topics_settings_and_acls(lab: Lab) -> None:
    broker = lab.broker()
    broker.tool("kafka-topics", "--create", "--topic", "t", "--config", "retention.ms=5")
    broker.tool("kafka-topics", "--alter", "--topic", "t", "--partitions", "3")
    change = ["--add-config", "cleanup.policy=compact", "--delete-config", "retention.ms"]
    broker.tool("kafka-configs", "--alter", "--topic", "t", *change)
    described = broker.tool("kafka-topics", "--describe", "--topic", "t")
    assert re.search(r"PartitionCount: 3\b.*Configs: cleanup.policy=compact$", described, re.M)

    acl = ["--allow-principal", "User:ann", "--operation", "Read", "--topic", "t"]
    broker.tool("kafka-acls", "--add", *acl)
    assert "User:ann" in broker.tool("kafka-acls", "--list")
    broker.tool("kafka-acls", "--remove", "--force", *acl)
    assert "User:ann" not in broker.tool("kafka-acls", "--list")

    assert broker.tool("kafka-topics", "--list").split() == ["t"]
    broker.tool("kafka-topics", "--delete", "--topic", "t")
    assert broker.tool("kafka-topics", "--list").split() == []


def test_kafkas_tools_reset_and_delete_a_group(lab: Lab) -> None:
    broker = lab.broker()
    broker.write("t", numbered("record", 10))
    group = ["kafka-consumer-groups", "--group", "g"]
    broker.tool(*group, "--reset-offsets", "--topic", "t", "--to-offset", "7", "--execute")
    assert re.search(r"\bg +t +0 +7 +10 +3\b", broker.tool(*group, "--describe"))
    assert values(kcat_read(broker.address, "-G", "g", "t")) == numbered("record", 10)[7:]

    assert broker.tool("kafka-consumer-groups", "--list").split() == ["g"]
    broker.tool(*group, "--delete")
    assert broker.tool("kafka-consumer-groups", "--list").split() == []


def test_librdkafka_compresses_with_each_codec(lab: Lab) -> None:
    broker = lab.broker()
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        options = ["-z", codec, "-X", "enable.idempotence=true"]
        kcat_write(broker.address, "t", [codec * 500], *options)

    attributes = 22
    assert [batch.data[attributes] & 7 for batch in broker.batches("t")] == [0, 1, 2, 3, 4]
    assert values(broker.read("t")) == [codec * 500 for codec in codecs]


def test_a_java_and_a_librdkafka_consumer_share_a_group(lab: Lab) -> None:
    broker = lab.broker()
    broker.create_topic("t", 2)
    options = ["-X", "auto.offset.reset=earliest", "-X", "heartbeat.interval.ms=100", "-u"]
    kcat = Server(["kcat", "-b", broker.address, *options, "-G", "g", "t"], lab.folder / "kcat.out")
    kcat.start()
    lab.callback(kcat.kill)
    kcat.wait_until(lambda: "assigned: t [0], t [1]" in kcat.output())

    with broker.consumer({"group.id": "g", "heartbeat.interval.ms": "100"}) as java:
        java.subscribe("t")
        java.read_to_end()
        share = wait_for(lambda: re.search(r"assigned: t \[(\d)\]\n", kcat.output()), "a rebalance")
        broker.write("t", ["for kcat"], int(share[1]))
        broker.write("t", ["for java"], 1 - int(share[1]))
        assert values(java.read(1)) == ["for java"]
        wait_for(lambda: "for kcat" in kcat.output(), "kcat's record")
        assert "for java" not in kcat.output()

        kcat.stop()
        broker.write("t", ["after kcat"], int(share[1]))
        assert values(java.read(1))[-1] == "after kcat"


def test_a_transactional_producer_is_refused_at_once(lab: Lab) -> None:
    broker = lab.broker()
    result = run(["kcat", "-b", broker.address, "-P", "-t", "t", "-X", "transactional.id=x"], "1\n")
    assert "this broker has no transactions" in result.stderr
    with pytest.raises(JavaError, match="TransactionalIdAuthorization"):
        broker.producer({"transactional.id": "x"})


def test_it_stamps_a_clients_records_after_a_failover(lab: Lab) -> None:
    a, b = lab.broker("a"), lab.broker("b")
    stamping = {"message.timestamp.type": "LogAppendTime"}
    a.create_topic("t", configs=stamping)
    a.write("t", ["before"], settings={"compression.type": "zstd"})
    # The list replaces the default, so that every setting is copied.
    mirror = lab.mirror(a, b, "t", {"topic.properties.exclude": "none"})
    mirror.wait_until_identical("t")
    wait_for(lambda: b.topic_configs("t") == a.topic_configs("t"), "the setting")
    mirror.stop()
    b.write("t", ["after"])

    lines = output_of(["kcat", "-b", b.address, "-t", "t", "-C", "-e", "-q", "-J"])
    assert re.findall(r'"tstype":"(\w+)"', lines) == ["logappend", "logappend"]
    assert [record.value for record in b.read("t")] == ["before", "after"]
