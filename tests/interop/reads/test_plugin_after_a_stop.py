"""After a stop, applications find their offsets, rights and settings on the new cluster.

Both clusters are Kafka with the plug-in. Intervals and filters are the defaults.
"""

import json
import re
import secrets
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pytest

from harness.clients import Settings, numbered, values
from harness.group_commits import Committer
from harness.java import JavaError
from harness.kafka import Kafka
from harness.lab import Lab
from harness.manual import RUNBOOKS
from harness.mirror import Mirror
from harness.plugin.pair import Pair
from harness.plugin.sites import login, start_closed_and_open, writers
from harness.process import output_of, run
from harness.reads import Partition, Survey, wait_until_caught_up
from harness.rights import Acl, Operation, Resource, acls_of, allow, grant, revoke
from harness.waiting import eventually, wait_for, wait_until_equal
from harness.wire import Api

DRAIN = ("--stop", "--drain", "--quiet-period", "1s")
DURABLE = {
    "message.timestamp.before.max.ms": "86400000",
    "message.timestamp.type": "LogAppendTime",
    "min.insync.replicas": "2",
    "unclean.leader.election.enable": "true",
}


@dataclass(frozen=True)
class Sites:
    """Set up as the runbook says, with a mirror in each direction."""

    a: Kafka
    b: Kafka
    forward: Mirror
    back: Mirror

    def alter(self, settings: Settings) -> None:
        self.forward.run("--alter", "--mirror-config", self.forward.config_file(settings))


@pytest.fixture(scope="module")
def clusters(shared_lab: Lab) -> Iterator[tuple[Kafka, Kafka]]:
    a, b = start_closed_and_open(shared_lab)
    yield a, b
    a.kill()
    b.kill()


@pytest.fixture
def sites(clusters: tuple[Kafka, Kafka], topic: str) -> Iterator[Sites]:
    """It leaves its topics and groups, and no mirror or ACL."""
    a, b = clusters
    sites = Sites(a, b, Mirror(f"{topic}-to-b", a, b), Mirror(f"{topic}-to-a", b, a))
    for mirror in (sites.forward, sites.back):
        mirror.create()
    yield sites
    for mirror in (sites.forward, sites.back):
        delete(mirror)
    for cluster in clusters:
        revoke(cluster, *acls_of(cluster))


def delete(mirror: Mirror) -> None:
    def check() -> None:
        run(mirror.command("--stop"))
        result = run(mirror.command("--delete"))
        assert result.returncode == 0, result.stderr

    eventually(check)


def warnings_of(mirror: Mirror, *action: str) -> str:
    result = run(mirror.command(*action))
    assert result.returncode == 0, result.stderr
    return result.stderr


def report_of(mirror: Mirror, *action: str) -> dict[str, Any]:
    """The first partition's."""
    return dict(json.loads(mirror.run(*action, "--json"))["partitions"][0])


def goes_on_from(cluster: Kafka, group: str, topic: str, settings: Settings = {}) -> int:
    with cluster.consumer({"group.id": group, **settings}) as consumer:
        consumer.subscribe(topic)
        return consumer.read(1)[0].offset


def may_write(user: str, topic: str) -> Acl:
    return allow(user, Operation.WRITE, Resource.TOPIC, topic)


def create_with_writers(a: Kafka, topic: str, *users: str) -> None:
    """B has no super user, so the way back and the tests need a right of their own there."""
    a.create_topic(topic)
    a.write(topic, ["first"])
    own = allow("ANONYMOUS", Operation.ALL, Resource.TOPIC, topic)
    grant(a, own, *(may_write(user, topic) for user in users))


@pytest.mark.long
def test_a_live_group_on_a_quiet_partition_outlasts_the_retention(lab: Lab) -> None:
    brief = {
        "mirror.metadata.refresh.interval.ms": "60000",
        "offsets.retention.check.interval.ms": "500",
        "offsets.retention.minutes": "1",
    }
    a, b = (lab.kafka(name=name, settings=brief, plugin=True) for name in "ab")
    for topic in ("drained", "lost"):
        a.create_topic(topic)
        a.write(topic, numbered("record", 400))
        member = lab.enter_context(a.consumer({"group.id": topic}))
        member.subscribe(topic)
        member.read(400)
        member.commit()
    mirror = lab.mirror(a, b, ".*")
    for topic in ("drained", "lost"):
        mirror.wait_for_groups(topic, [topic])

    b.commit_offsets("lost", {"control": 1})
    wait_for(lambda: not b.committed_offsets("lost", ["control"]), "a younger offset to expire")
    for topic in ("drained", "lost"):
        a.write(topic, ["next"])
    mirror.wait_until_identical("drained", "lost")
    mirror.run(*DRAIN, "--topics", "drained")
    a.kill()
    mirror.stop()
    assert [goes_on_from(b, topic, topic) for topic in ("drained", "lost")] == [400, 400]


@pytest.mark.parametrize("stop", [DRAIN, ("--stop",)], ids=["drain", "failover"])
def test_a_smoke_test_moves_no_group(sites: Sites, topic: str, stop: tuple[str, ...]) -> None:
    a, b = sites.a, sites.b
    a.create_topic(topic)
    a.write(topic, numbered("record", 1000))
    a.commit_offsets(topic, {topic: 400})
    sites.forward.start(topic)
    sites.forward.wait_until_identical(topic)
    sites.forward.wait_for_groups(topic, [topic])

    with b.consumer({"group.id": topic}) as smoke_test:
        smoke_test.subscribe(topic)
        assert smoke_test.read_to_end()[-1].offset == 999
        smoke_test.commit()
    assert report_of(sites.forward, *stop)["clampedGroups"] == []
    assert goes_on_from(b, topic, topic) == 400


def test_a_drain_leaves_no_offset_that_the_source_has_deleted(sites: Sites, topic: str) -> None:
    a, b = sites.a, sites.b
    groups = kept, emptied, deleted = [f"{topic}-{name}" for name in ("kept", "emptied", "deleted")]
    a.create_topic(topic, 2)
    a.write(topic, numbered("record", 10))
    a.commit_offsets(topic, dict.fromkeys(groups, 4))
    a.commit_offsets(topic, {emptied: 0}, partition=1)
    sites.forward.start(topic)
    sites.forward.wait_for_groups(topic, groups)

    a.tool("kafka-consumer-groups", "--delete-offsets", "--group", emptied, "--topic", f"{topic}:0")
    a.tool("kafka-consumer-groups", "--delete", "--group", deleted)
    sites.forward.run(*DRAIN)
    assert b.committed_offsets(topic, groups) == {kept: 4}
    assert b.committed_offsets(topic, groups, partition=1) == {emptied: 0}


def test_a_lowered_offset_loses_its_metadata(sites: Sites, lab: Lab, topic: str) -> None:
    a, b, link = sites.a, sites.b, lab.link(sites.a)
    place = {"topic": topic, "partition": 0}

    def positions() -> list[object]:
        return [b.admin("committed_position", group=f"{topic}-{n}", **place) for n in (5, 900)]

    a.create_topic(topic)
    a.write(topic, numbered("copied", 11))
    # A rollback goes by the offsets that were fetched, and none will be.
    sites.alter({"bootstrap.servers": link.address, "mirror.failover.rollback.max.ms": "0"})
    sites.forward.start(topic)
    sites.forward.wait_until_identical(topic)
    link.hold_requests(Api.FETCH)
    fetches = link.requests[Api.FETCH]
    wait_for(lambda: link.requests[Api.FETCH] > fetches, "the last fetch to be answered")
    a.write(topic, numbered("stranded", 989))
    for offset in (5, 900):
        position = [offset, 0, f"of {offset}"]
        a.admin("commit_position", group=f"{topic}-{offset}", position=position, **place)

    wait_until_equal(positions, [[5, "of 5"], [11, ""]])
    clamped = {"group": f"{topic}-900", "sourceOffset": 900, "storedOffset": 11}
    assert report_of(sites.forward, "--stop")["clampedGroups"] == [clamped]
    assert positions() == [[5, "of 5"], [11, ""]]


def test_offsets_topics_and_partitions_keep_arriving(sites: Sites, topic: str) -> None:
    a, b = sites.a, sites.b
    a.create_topic(topic)
    a.write(topic, numbered("record", 1000))
    sites.forward.start(f"{topic}.*")

    def change_and_wait(number: int) -> None:
        a.commit_offsets(topic, {topic: number})
        a.admin("grow_topic", topic=topic, partitions=number + 1)
        a.create_topic(f"{topic}-{number}")

        def check() -> None:
            topics = b.metadata().topics
            assert f"{topic}-{number}" in topics
            assert number in topics[topic]
            assert b.committed_offsets(topic, [topic]) == {topic: number}

        eventually(check)

    change_and_wait(1)
    change_and_wait(2)


def test_the_age_of_the_offsets_is_told_and_can_be_set(sites: Sites, lab: Lab, topic: str) -> None:
    a, b, mirror = sites.a, sites.b, sites.forward
    groups = numbered(topic, 3)
    a.create_topic(topic)
    a.write(topic, numbered("record", 10))
    a.commit_offsets(topic, dict.fromkeys(groups, 4))
    mirror.start(topic)
    mirror.wait_for_groups(topic, groups)
    beans = lab.enter_context(b.beans(b.partition(topic).leader))

    def gauge(name: str) -> float:
        like = f"kafka.server.mirror:type=Mirror,name={name},mirrorName={mirror.name}"
        found = list(beans.call("read", like=like).values())
        assert found
        return float(found[0]["Value"])

    fresh = re.compile(r"the offsets of 3 groups are (\d+ms|[0-4]s) old")
    wait_for(lambda: fresh.search(mirror.run("--describe")), "a describe to give the age")
    wait_for(lambda: gauge("Groups") == 3 and gauge("GroupOffsetsAgeSeconds") <= 5, "the metrics")

    sites.alter({"sync.interval.ms": "3600000"})
    wait_for(lambda: gauge("GroupOffsetsAgeSeconds") > 6, "the offsets to grow old")
    assert mirror.status(topic)["offsetsAgeMs"] > 5000
    a.commit_offsets(topic, {groups[0]: 9})
    report = report_of(mirror, "--stop")
    assert report["groupCount"] == 3
    assert report["offsetsAgeMs"] > 5000
    assert b.committed_offsets(topic, groups) == dict.fromkeys(groups, 4)


def test_a_drain_waits_for_an_offset_in_a_transaction(sites: Sites, lab: Lab, topic: str) -> None:
    a, b = sites.a, sites.b
    a.create_topic(topic)
    a.write(topic, numbered("record", 10))
    a.commit_offsets(topic, {topic: 4})
    committer = lab.enter_context(Committer(a.nodes[1].address))
    committer.begin(topic)
    committer.commit_pending(topic, topic, {0: 8})
    sites.forward.start(topic)
    wait_until_equal(lambda: b.committed_offsets(topic, [topic]), {topic: 4})

    def check_refused() -> None:
        result = run(sites.forward.command(*DRAIN, "--timeout", "4s"))
        if result.returncode == 0:
            pytest.fail("the drain did not wait")
        assert "in a transaction that is still open" in result.stdout + result.stderr

    eventually(check_refused)
    committer.end()
    sites.forward.run(*DRAIN)
    assert goes_on_from(b, topic, topic) == 8


def test_a_drain_brings_the_group_configs(sites: Sites, topic: str) -> None:
    a, setting = sites.a, "share.isolation.level=read_committed"
    describe = ("kafka-configs", "--describe", "--group", topic)
    a.create_topic(topic)
    a.commit_offsets(topic, {topic: 0})
    sites.forward.start(topic)
    a.tool("kafka-configs", "--alter", "--group", topic, "--add-config", setting)
    wait_for(lambda: setting in a.tool(*describe), "the source to apply it")
    sites.forward.run(*DRAIN)
    assert setting in sites.b.tool(*describe)


def check_locks_nobody_out(sites: Sites, topic: str, acls: list[Acl]) -> str:
    """B's brokers, its operator and Bob go on beside the mirror. Gives the drain's warnings."""
    a, b, unrelated = sites.a, sites.b, f"unrelated-{topic}"
    b.create_topic(unrelated, replicas=2, configs={"min.insync.replicas": "2"})
    b.write(unrelated, ["before"])
    b.commit_offsets(unrelated, {unrelated: 1})
    a.create_topic(topic)
    a.write(topic, numbered("record", 10))
    a.commit_offsets(topic, {topic: 4})
    grant(a, *acls)
    sites.forward.start(topic)
    wait_for(lambda: "the ACL" in sites.forward.run("--describe"), "a describe to name the ACL")
    warnings = warnings_of(sites.forward, *DRAIN)

    assert writers(b, unrelated) == {"alice", "bob", "carol"}  # Each needs the follower too.
    for group in (unrelated, f"new-{unrelated}"):
        assert goes_on_from(b, group, unrelated, login(b, "bob")) == (group == unrelated)
    b.create_topic(f"later-{unrelated}", replicas=2)
    assert writers(b, f"later-{unrelated}") == {"alice", "bob", "carol"}
    return warnings


def test_an_acl_on_the_cluster_locks_nobody_out(sites: Sites, topic: str) -> None:
    acl = allow("alice", Operation.DESCRIBE, Resource.CLUSTER, "kafka-cluster")
    warnings = check_locks_nobody_out(sites, topic, [acl])
    assert re.search(r"User:alice.* is not copied", warnings)
    assert acls_of(sites.b) == set()


def test_wildcard_acls_reach_only_what_is_mirrored(sites: Sites, topic: str) -> None:
    b, kinds = sites.b, (Resource.TOPIC, Resource.GROUP)
    acls = [allow("alice", Operation.ALL, kind, "*") for kind in kinds]
    warnings = check_locks_nobody_out(sites, topic, acls)
    assert warnings.count("is copied only for what is mirrored") == 2
    assert acls_of(b) == {allow("alice", Operation.ALL, kind, topic) for kind in kinds}
    assert writers(b, topic) == {"alice"}
    assert goes_on_from(b, topic, topic, login(b, "alice")) == 4


def test_rights_follow_a_failback_and_a_switch_back(sites: Sites, topic: str) -> None:
    a, b = sites.a, sites.b
    create_with_writers(a, topic, "alice", "bob")
    sites.forward.start(topic)
    wait_until_equal(lambda: acls_of(b), acls_of(a))
    sites.forward.stop()
    assert writers(b, topic) == {"alice", "bob"}

    revoke(b, may_write("alice", topic))
    grant(b, may_write("carol", topic))
    sites.back.start(topic)
    sites.back.run(*DRAIN)
    assert writers(a, topic) == {"bob", "carol"}

    revoke(a, may_write("carol", topic))
    sites.forward.start(topic)
    sites.forward.run(*DRAIN)
    assert writers(b, topic) == {"bob"}
    assert acls_of(b) == acls_of(a)


def test_rights_follow_each_topic_in_a_partial_failover(sites: Sites, topic: str) -> None:
    a, b, moved, stayed = sites.a, sites.b, f"{topic}-moved", f"{topic}-stayed"
    for name in (moved, stayed):
        create_with_writers(a, name, "alice", "bob")
    sites.forward.start(f"{moved},{stayed}")
    wait_until_equal(lambda: acls_of(b), acls_of(a))
    sites.forward.run("--stop", "--topics", moved)

    # Each cluster revokes a right on both topics, and is heard for the one that it serves.
    revoke(b, may_write("alice", moved), may_write("alice", stayed))
    revoke(a, may_write("bob", moved), may_write("bob", stayed))
    sites.back.start(moved)
    sites.forward.run(*DRAIN, "--topics", stayed)
    assert (writers(b, moved), writers(b, stayed)) == ({"bob"}, {"alice"})
    sites.back.run(*DRAIN)
    assert (writers(a, moved), writers(a, stayed)) == ({"bob"}, {"alice"})


def test_the_runbooks_fence_closes_only_the_old_cluster(sites: Sites, topic: str) -> None:
    [fence] = re.findall(r"`(kafka-acls [^`]*)`", RUNBOOKS.prose)
    create_with_writers(sites.a, topic, "alice")
    there, back = (sites.forward, sites.a, sites.b), (sites.back, sites.b, sites.a)
    for mirror, old, new in (there, back, there):
        mirror.start(topic)
        old.tool(*shlex.split(fence.replace("NAME", topic)))
        wait_until_equal(partial(writers, old, topic), set())
        mirror.run(*DRAIN)
        assert writers(new, topic) == {"alice"}


def check_durable(cluster: Kafka, topic: str) -> None:
    assert len(cluster.partition(topic).replicas) == 2
    assert DURABLE.items() <= cluster.topic_settings(topic).items()
    cluster.write(topic, ["stamped"])
    last = ["kcat", "-b", cluster.address, "-C", "-t", topic, "-o", "-1", "-e", "-q", "-J"]
    assert json.loads(output_of(last))["tstype"] == "logappend"


def test_a_cut_over_keeps_replicas_and_settings(sites: Sites, topic: str) -> None:
    a, b, single = sites.a, sites.b, f"{topic}-single"
    a.create_topic(topic, replicas=2, configs=DURABLE)
    a.create_topic(single, replicas=1)
    a.write(topic, numbered("record", 10))
    settings = a.topic_settings(topic)
    assert warnings_of(sites.forward, "--start", "--topics", f"{topic},{single}") == ""
    assert warnings_of(sites.forward, *DRAIN) == ""
    check_durable(b, topic)
    assert b.topic_settings(topic) == settings
    assert len(b.partition(single).replicas) == 2  # Its own default.


def test_one_broker_names_what_it_cannot_honour(sites: Sites, pair: Pair) -> None:
    a, small, topic = sites.a, pair.b, pair.topic
    a.create_topic(topic, replicas=2, configs=DURABLE)
    a.write(topic, numbered("record", 10))
    settings = a.topic_settings(topic)
    forward, back = pair.create_mirror(a, small), pair.create_mirror(small, a)
    start = ("--start", "--topics", topic)
    for action in ((*start, "--dry-run"), start, DRAIN):
        named = set(re.findall(r"([a-z.]+=\w+)", warnings_of(forward, *action)))
        assert named == {"replication.factor=2", "min.insync.replicas=2"}, action
    small.write(topic, ["on one broker"])

    back.start(topic)
    back.run(*DRAIN)
    check_durable(a, topic)
    assert a.topic_settings(topic) == settings
    assert values(a.read(topic))[-2:] == ["on one broker", "stamped"]


def test_a_client_cannot_outgrow_the_source(sites: Sites, topic: str) -> None:
    sites.a.create_topic(topic)
    for _ in range(2):
        sites.forward.start(topic)
        with pytest.raises(JavaError, match="PolicyViolation"):
            sites.b.admin("grow_topic", topic=topic, partitions=2)
        sites.forward.run(*DRAIN)
    assert len(sites.b.metadata().topics[topic]) == 1


def test_a_deleted_topic_does_not_hold_up_a_drain(sites: Sites, topic: str) -> None:
    a, b, gone = sites.a, sites.b, f"{topic}-gone"
    for name in (topic, gone):
        a.create_topic(name)
        a.write(name, ["early"])
    sites.forward.start(f"{topic}.*")
    sites.forward.wait_until_identical(topic, gone)
    a.admin("delete_topic", topic=gone)
    a.write(topic, ["late"])
    a.commit_offsets(topic, {topic: 1})

    result = run(sites.forward.command(*DRAIN, "--json"))
    assert result.returncode == 0, result.stderr
    outcome = json.loads(result.stdout)
    assert {row["topic"]: row["drained"] for row in outcome["topics"]} == {topic: True, gone: False}
    assert gone in "".join(outcome["warnings"])
    assert values(b.read(topic)) == ["early", "late"]
    assert goes_on_from(b, topic, topic) == 1
    assert values(b.read(gone)) == ["early"]


def test_topics_that_come_and_go_leave_the_catalog(pair: Pair) -> None:
    """These clusters refresh each second. One name returns as another topic."""
    a, b, lasting = pair.a, pair.b, pair.topic
    a.create_topic(lasting)
    mirror = pair.create_mirror(a, b)
    mirror.start(f"{lasting}.*")

    def listed() -> set[str]:
        [row] = json.loads(mirror.run("--list", "--json"))
        return {topic["topic"] for topic in row["topics"]}

    for generation in range(2):
        names = [f"{lasting}-again", *numbered(f"{lasting}-{generation}", 4)]
        for name in names:
            a.create_topic(name)
            a.write(name, [f"generation {generation}"])
        mirror.wait_until_identical(*names)
        assert listed() == {lasting, *names}
        assert values(b.read(names[0])) == [f"generation {generation}"]
        mirror.run("--stop", "--topics", names[-1])
        for cluster in (a, b):
            for name in names:
                cluster.admin("delete_topic", topic=name)
        wait_until_equal(listed, {lasting})


# It comes last, since every later mirror would read its groups.
@pytest.mark.long
def test_a_backlog_commits_each_offset_at_most_three_times(sites: Sites, topic: str) -> None:
    a, b, groups = sites.a, sites.b, numbered(topic, 1000)
    partitions = [Partition(topic, index) for index in range(10)]
    a.create_topic(topic, len(partitions))
    with a.producer({"batch.size": "4096"}) as producer:
        for _, index in partitions:
            producer.send(topic, [secrets.token_hex(500) for _ in range(200)], index)
    offsets = {group: 101 + number % 100 for number, group in enumerate(groups)}
    with Committer(a.nodes[1].address) as committer:
        for group, offset in offsets.items():
            committer.commit(group, topic, dict.fromkeys(range(len(partitions)), offset))
    sites.alter({"mirror.replication.throttled.rate": "150000"})  # For several syncs.
    sites.forward.start(topic)
    wait_until_caught_up(sites.forward, partitions)
    sites.forward.run(*DRAIN)

    for group in groups[::111]:
        assert set(Survey(b, partitions).committed(group).values()) == {offsets[group]}
    commits = Counter(r.key for r in b.read("__consumer_offsets") if topic in (r.key or ""))
    print(f"{commits.total()} commits")
    assert len(commits) == len(groups) * len(partitions)
    assert max(commits.values()) <= 3
