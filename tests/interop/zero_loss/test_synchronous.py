"""A source acknowledges only what its synchronous mirror has committed."""

import json
import random
import time

import pytest

from harness.clients import values
from harness.cluster import Cluster
from harness.java import JavaError
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror, cli
from harness.plugin.pair import USER, Pair
from harness.process import output_of
from harness.proxies.link import Link
from harness.rights import Operation, Resource, allow, grant, revoke
from harness.transactions.failover import about, assert_none, coordinators
from harness.waiting import wait_for
from harness.wire import Api
from harness.zero_loss import IMPATIENT, Load


def force_off(source: Cluster) -> str:
    return output_of(cli(source.address, "--synchronous", "off", "--force"))


def assert_unanswered(source: Cluster, topic: str) -> None:
    with pytest.raises(JavaError, match=r"Timeout|TimedOut|NotEnoughReplicas|Network"):
        source.write(topic, ["unanswered"], settings=IMPATIENT)


@pytest.mark.parametrize("host", ["plugin", "broker"])
def test_a_source_waits_for_its_mirror_until_it_is_forced(lab: Lab, pair: Pair, host: str) -> None:
    a, b = (pair.a, pair.b) if host == "plugin" else (lab.broker("a"), lab.broker("b"))
    topic, link = pair.topic, lab.link(a)
    a.create_topic(topic)
    a.write(topic, ["before"])
    mirror = pair.create_mirror(a, b, {"bootstrap.servers": link.address})
    mirror.start(topic)
    lab.callback(force_off, a)

    assert topic in mirror.run("--synchronous", "on")

    assert values(b.read(topic)) == ["before"]
    a.write(topic, ["waited for"])
    assert values(b.read(topic)) == ["before", "waited for"]
    assert mirror.status(topic)["synchronous"]
    link.hold_after(0)
    assert_unanswered(a, topic)
    link.hold_after(None)
    a.write(topic, ["the link is back"])

    assert json.loads(mirror.run("--stop", "--json"))["hasAcknowledged"]
    assert values(b.read(topic))[-1] == "the link is back"
    assert_unanswered(a, topic)
    assert topic in force_off(a)
    a.write(topic, ["on its own"])


def test_writes_that_cannot_wait_are_refused_with_the_reason(lab: Lab, pair: Pair) -> None:
    a, topic = pair.a, pair.topic
    a.create_topic(topic)
    mirror = pair.mirror()
    lab.callback(force_off, a)
    mirror.run("--synchronous", "on")

    with pytest.raises(JavaError, match="needs acks=all"):
        a.write(topic, ["hasty"], settings={"acks": "1", "enable.idempotence": "false"})
    producer = pair.transactional_producer(a)
    producer.begin()
    with pytest.raises(JavaError, match="without --transactions"):
        producer.send(topic, ["transactional"])
    producer.abort()

    mirror.run("--synchronous", "off")
    mirror.stop()
    a.write(topic, ["taken"])


def test_the_mirrors_own_user_cannot_make_the_source_wait(lab: Lab, pair: Pair) -> None:
    a, topic = pair.a, pair.topic
    a.create_topic(topic)
    rights = [
        allow(USER, Operation.ALL, Resource.TOPIC, topic),
        allow(USER, Operation.DESCRIBE, Resource.CLUSTER, "kafka-cluster"),
    ]
    grant(a, *rights)
    lab.callback(revoke, a, *rights)
    mirror = pair.mirror(pair.login())
    lab.callback(force_off, a)

    as_user = ("--source-command-config", mirror.config_file(pair.login()))
    assert "Alter on the cluster" in mirror.refusal("--synchronous", "on", *as_user)
    assert "Alter on the cluster" in mirror.refusal("--switchover", *as_user)

    mirror.run("--synchronous", "on", "--source-command-config", mirror.config_file())
    a.write(topic, ["confirmed by a reader"])


class Sites:
    """Three mirrors over one slow link: synchronous, the same with transactions, and neither."""

    def __init__(self, lab: Lab, size: int) -> None:
        settings = {
            **coordinators(2),
            "broker.session.timeout.ms": "3000",
            "default.replication.factor": str(size),
            "offsets.topic.replication.factor": str(size),
            "transaction.state.log.replication.factor": str(size),
        }
        self.a, self.b = (
            lab.kafka(name=n, size=size, settings=settings, plugin=True) for n in "ab"
        )
        self.link = lab.link(self.a)
        self.link.edits[Api.FETCH] = _delayed
        self.loads = {
            name: lab.enter_context(Load(name, 2, name == "whole", pause_ms=pause_ms))
            for name, pause_ms in {"whole": 10, "plain": 0, "control": 10}.items()
        }
        self.mirrors = {name: _mirror(name, self.a, self.b, self.link) for name in self.loads}
        for load in self.loads.values():
            load.create_topics(self.a, replicas=size)
        self.control_missed = 0

    def begin(self) -> None:
        for name, load in self.loads.items():
            self.mirrors[name].start(load.pattern)
        self.mirrors["whole"].run("--synchronous", "on", "--transactions")
        self.mirrors["plain"].run("--synchronous", "on")
        for load in self.loads.values():
            load.start(self.a)

    def elect(self, chance: random.Random) -> None:
        """On each side, of a topic or of a coordinator."""
        topics = [*self.loads["whole"].topics, self.loads["plain"].input]
        self.b.move_leader(chance.choice(topics), chance.randrange(2))
        topics += ["__transaction_state", "__consumer_offsets"]
        self.a.move_leader(chance.choice(topics), chance.randrange(2))

    def fail_over(self) -> None:
        """The clients are still at work on the source, if that lives."""
        reports = {name: json.loads(m.run("--stop", "--json")) for name, m in self.mirrors.items()}
        for load in self.loads.values():
            load.abandon()
        assert [report["hasAcknowledged"] for report in reports.values()] == [True, True, False]
        for name in "whole", "plain":
            assert_none(about(name, self.loads[name].faults_at_rest(self.b)))
        self.control_missed += len(self.loads["control"].missing(self.b))

    def disaster(self, chance: random.Random, kills: bool) -> None:
        self.begin()
        if len(self.a.nodes) > 1:
            self.elect(chance)
        for load in self.loads.values():
            load.wait_for_progress()
        time.sleep(chance.uniform(0.3, 1))
        # All at once, and what is on the wire never arrives.
        servers = [node.server for node in self.a.nodes.values() if kills]
        for server in servers:
            server.freeze()
        self.link.hold_after(0)
        for server in servers:
            server.kill()
        self.fail_over()
        self.link.hold_after(None)
        self.a.start()


def _delayed(reply: bytes) -> bytes:
    time.sleep(0.02)
    return reply


def _mirror(name: str, a: Kafka, b: Kafka, link: Link) -> Mirror:
    mirror = Mirror(name, a, b)
    mirror.create({"bootstrap.servers": link.address})
    return mirror


def test_commits_that_returned_survive_a_cut_link_and_a_kill(lab: Lab, seed: int) -> None:
    chance = random.Random(seed)
    sites = Sites(lab, size=1)
    sites.disaster(chance, kills=False)
    assert sites.control_missed > 0
    sites.disaster(chance, kills=True)

    whole = sites.loads["whole"]
    whole.start(sites.b, reader=True)
    assert_none(whole.finish(sites.b))
    lab.mirror(sites.b, sites.a, whole.pattern)
    wait_for(lambda: not whole.missing(sites.a), "the failback")


@pytest.mark.long
@pytest.mark.parametrize(("kills", "rounds"), [(True, 50), (False, 10)])
def test_many_disasters_with_elections(lab: Lab, seed: int, kills: bool, rounds: int) -> None:
    chance = random.Random(seed)
    sites = Sites(lab, size=2)
    for number in range(1, rounds + 1):
        sites.disaster(chance, kills)
        counts = {name: load.acknowledged() for name, load in sites.loads.items()}
        print(f"{time.strftime('%X')} round {number}: {counts}; missed: {sites.control_missed}")
    assert sites.control_missed > 0
