"""What --start --dry-run says will not arrive, or will not fit."""

import json
import shutil
from pathlib import Path
from typing import Any

from harness.clients import numbered
from harness.credentials import SCRAM
from harness.kafka import Kafka, write_properties
from harness.lab import Lab
from harness.log_files import segments
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.plugin.pair import Pair
from harness.rights import Operation, Resource, allow, grant
from harness.waiting import eventually, wait_until_equal


def dry_run(mirror: Mirror, topics: str, *more: str) -> dict[str, Any]:
    return dict(json.loads(mirror.run("--start", "--topics", topics, "--dry-run", "--json", *more)))


def findings(mirror: Mirror, topics: str, subject: str) -> list[str]:
    found = dry_run(mirror, topics)["findings"]
    return [each["text"] for each in found if each["subject"] == subject]


def check_disk_figures(mirror: Mirror, topic: str) -> None:
    """For a destination of one broker. It creates the topic on the source."""
    source, destination = mirror.source, mirror.destination
    source.create_topic(topic, 2)
    for partition, count in enumerate([100, 30]):
        source.write(topic, numbered("x" * 1000, count), partition)
    files = [file for p in range(2) for file in segments(source.partition_folder(topic, p))]

    report = dry_run(mirror, topic)

    assert report["neededBytes"] == sum(file.stat().st_size for file in files)
    assert (
        report["neededBytes"] < report["freeBytes"] <= shutil.disk_usage(destination.folder).total
    )
    assert [each for each in report["findings"] if each["subject"] in ("disk", "rights")] == []
    recent = dry_run(mirror, topic, "--from", "latest")
    assert recent["neededBytes"] == 0
    left_out = [partition["leftOutRange"] for partition in recent["partitions"]]
    assert left_out == [{"from": 0, "to": 100}, {"from": 0, "to": 30}]
    assert topic not in destination.metadata().topics


def test_disk_and_users_on_the_plugin(lab: Lab, kafka: Kafka, pair: Pair, topic: str) -> None:
    mirror = pair.create_mirror(kafka, pair.b)
    check_disk_figures(mirror, topic)

    kafka.set_password(topic, "old-secret")
    lab.callback(kafka.set_password, topic, None)
    missing = f"user '{topic}' has no {SCRAM} password here; create it before the cut-over"
    wait_until_equal(lambda: missing in findings(mirror, topic, "users"), True)
    assert f"users: {missing}" in mirror.run("--start", "--topics", topic, "--dry-run")

    pair.b.set_password(topic, "new-secret")
    lab.callback(pair.b.set_password, topic, None)
    wait_until_equal(lambda: findings(mirror, topic, "users"), [])


def test_what_the_oldest_source_cannot_tell(lab: Lab, oldest: Kafka, topic: str) -> None:
    mirror = Mirror(topic, oldest, lab.broker())
    mirror.create()
    check_disk_figures(mirror, topic)

    [users] = findings(mirror, topic, "users")
    assert users.startswith("not checked: ")
    assert findings(mirror, topic, "quotas") == [
        "the source does not list its quotas, so none is copied"
    ]


def test_hidden_topics_and_groups_are_named(combined: Host, lab: Lab, topic: str) -> None:
    source, user = combined.kafka, "observer"
    seen, hidden, pattern = f"{topic}-seen", f"{topic}-hidden", f"{topic}-.*"
    grant(
        source,
        allow(user, Operation.ALL, Resource.TOPIC, seen),
        allow(user, Operation.DESCRIBE, Resource.GROUP, seen),
        allow("guest", Operation.READ, Resource.TOPIC, hidden),
    )
    # A broker that knows the topics has the ACLs too.
    for name in seen, hidden:
        source.create_topic(name, replicas=3)
    source.commit_offsets(seen, {seen: 0, hidden: 0})
    login = combined.login(user)
    address = login.pop("bootstrap.servers")
    file = write_properties(lab.folder / "client.properties", {**login, "groups.include": pattern})
    credentials = Path(login["ssl.truststore.location"]).parent
    mirror = Mirror(
        topic, source, lab.broker(settings={"mirror.credential.dirs": str(credentials)})
    )
    mirror.run("--create", "--mirror-config", file, "--source-bootstrap-server", address)

    assert [each["topic"] for each in dry_run(mirror, pattern)["topics"]] == [seen]
    [blind] = findings(mirror, pattern, "rights")
    assert "lacks Describe on the source's cluster" in blind
    for subject in "users", "disk":
        [unchecked] = findings(mirror, pattern, subject)
        assert "it needs Describe on the cluster" in unchecked
    [quotas] = findings(mirror, pattern, "quotas")
    assert "grant the mirror's user DescribeConfigs on the source's cluster" in quotas

    grant(source, allow(user, Operation.DESCRIBE, Resource.CLUSTER, "kafka-cluster"))
    wait_until_equal(
        lambda: findings(mirror, pattern, "rights"),
        [
            f"the source has an ACL on topic '{hidden}', which is hidden from the mirror's user; "
            "grant Read on it",
            f"the offsets of group '{hidden}' are hidden from the mirror's user; "
            "grant Describe on it",
        ],
    )

    grant(
        source,
        allow(user, Operation.ALL, Resource.TOPIC, hidden),
        allow(user, Operation.DESCRIBE, Resource.GROUP, hidden),
        allow(user, Operation.DESCRIBE_CONFIGS, Resource.CLUSTER, "kafka-cluster"),
    )
    # The same barrier, since a dry run fails on a topic that only some brokers allow.
    source.create_topic("barrier", replicas=3)

    def check_all_is_seen() -> None:
        report = dry_run(mirror, pattern)
        assert {each["topic"] for each in report["topics"]} == {seen, hidden}
        assert [
            each for each in report["findings"] if each["subject"] in ("rights", "quotas")
        ] == []

    eventually(check_all_is_seen)
