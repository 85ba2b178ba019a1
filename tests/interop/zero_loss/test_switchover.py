"""One command moves the writes to the other cluster, while the clients go on."""

import json
import random
import subprocess
import time
from contextlib import suppress
from typing import Any

import pytest

from harness.clients import values
from harness.cluster import Cluster
from harness.java import NEWEST, JavaError
from harness.kafka import AUTHORIZER, REPLICATED, Kafka, Quorum
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.pair import Pair
from harness.process import output_of, tied_to_us
from harness.reads import wait_until_caught_up
from harness.rights import Operation, Resource, acls_of, allow, grant
from harness.transactions.failover import assert_none
from harness.waiting import eventually, wait_for, wait_until_equal
from harness.zero_loss import IMPATIENT, Load


def switch_over(mirror: Mirror, reverse: Mirror) -> dict[str, Any]:
    report = dict(json.loads(mirror.run("--switchover", "--reverse", reverse.name, "--json")))
    print(f"{mirror.name}: writes were closed for {report['closedMs']} ms")
    assert output_of(reverse.tool("--salvage", "--export", "-", "--mirror", reverse.name)) == ""
    return report


def test_there_and_back_under_load(lab: Lab, pair: Pair) -> None:
    load = lab.enter_context(Load(pair.topic, 2, transactions=True))
    load.create_topics(pair.a)
    load.start(pair.a, reader=True)
    there, back = pair.create_mirror(pair.a, pair.b), pair.create_mirror(pair.b, pair.a)
    there.start(load.pattern)
    assert "Nothing was changed" in there.run("--switchover", "--reverse", back.name, "--dry-run")
    load.wait_for_progress()

    for mirror, reverse in (there, back), (back, there):
        report = switch_over(mirror, reverse)
        assert (report["fence"], sorted(report["topics"])) == ("writeGate", sorted(load.topics))
        load.start(mirror.destination, reader=True)

    assert_none(load.finish(pair.a))


def test_an_abort_reopens_the_source(lab: Lab, pair: Pair) -> None:
    topic = pair.topic
    pair.a.create_topic(topic)
    pair.a.write(topic, ["before"])
    mirror = pair.mirror()
    # The drain waits for a group that has a member on the destination.
    member = lab.enter_context(pair.b.consumer({"group.id": topic}))
    member.subscribe(topic)
    member.read(1)
    pair.a.commit_offsets(topic, {topic: 1})
    command = mirror.command("--switchover")
    with subprocess.Popen(tied_to_us(command), stderr=subprocess.DEVNULL) as tool:
        lab.callback(tool.kill)
        on_a = Mirror(mirror.name, pair.b, pair.a)
        wait_for(lambda: "closed for writes" in output_of(on_a.tool("--describe")), "the fence")
        tool.kill()
    with pytest.raises(JavaError, match=r"NotEnoughReplicas|Timeout"):
        pair.a.write(topic, ["refused"], settings=IMPATIENT)
    assert "a switchover is under way" in mirror.run("--describe")

    assert topic in mirror.run("--switchover", "--abort")

    pair.a.write(topic, ["taken"])
    assert values(pair.assert_same_reads(mirror)) == ["before", "taken"]


def test_the_single_node_broker_takes_over_and_hands_back(lab: Lab) -> None:
    a, b = lab.broker("a"), lab.broker("b")
    load = lab.enter_context(Load("orders", 2, transactions=False))
    load.create_topics(a)
    load.start(a, reader=True)
    there, back = lab.mirror(a, b, load.pattern), Mirror("b-to-a", b, a)
    back.create()
    for mirror, reverse in (there, back), (back, there):
        switch_over(mirror, reverse)
        load.start(mirror.destination, reader=True)
    assert_none(load.finish(a))


@pytest.mark.parametrize("release", [pytest.param("2.8.2", marks=pytest.mark.long), NEWEST])
def test_a_migration_refuses_a_forgotten_producer(lab: Lab, pair: Pair, release: str) -> None:
    old_name = "kafka.security.authorizer.AclAuthorizer"
    name = AUTHORIZER["authorizer.class.name"] if release == NEWEST else old_name
    settings = {"authorizer.class.name": name, "allow.everyone.if.no.acl.found": "true"}
    source = lab.kafka(release, name="old", settings=settings)
    load = lab.enter_context(Load(pair.topic, 2, transactions=False))
    load.create_topics(source)
    grant(source, allow("ANONYMOUS", Operation.ALL, Resource.TOPIC, load.input))
    load.start(source, reader=True)
    mirror = pair.create_mirror(source, pair.b, {"acls.include": ".*"})
    mirror.start(load.pattern)

    assert json.loads(mirror.run("--switchover", "--json"))["fence"] == "acl"

    with pytest.raises(JavaError, match="TopicAuthorization"):
        load.wait_for_progress()
    load.start(pair.b, reader=True)
    assert_none(load.finish(pair.b))
    assert not any("deny" in repr(acl) for acl in acls_of(pair.b) if acl.name == load.input)
    wait_until_equal(lambda: {row["strayOffsets"] for row in mirror.describe()}, {0})


def test_a_source_that_nothing_can_close_is_watched(lab: Lab, oldest: Kafka, topic: str) -> None:
    oldest.create_topic(topic)
    oldest.write(topic, ["copied"])
    copy = lab.broker()
    mirror = lab.mirror(oldest, copy, topic)
    assert "--unfenced" in mirror.refusal("--switchover")

    assert "NOTHING keeps producers out" in mirror.run("--switchover", "--unfenced")

    assert values(copy.read(topic)) == ["copied"]
    oldest.write(topic, ["stray", "stray too"])
    wait_until_equal(lambda: mirror.status(topic)["strayOffsets"], 2)
    assert "a producer may still be writing there" in mirror.run("--describe")


def replicated_sites(lab: Lab) -> list[Kafka]:
    return [
        lab.kafka(name=name, size=3, settings=REPLICATED, quorum=Quorum(3), plugin=True)
        for name in "ab"
    ]


def mirrors_between(lab: Lab, a: Cluster, b: Cluster, load: Load) -> list[Mirror]:
    back = Mirror("b-to-a", b, a)
    back.create()
    there = lab.mirror(a, b, load.pattern)
    wait_until_caught_up(there, load.partitions)
    return [there, back]


def disturb(mirror: Mirror, reverse: Mirror, load: Load, chance: random.Random) -> None:
    """Kills the tool, a leader or a controller, at some point of a switchover."""
    victim = chance.choice(["the tool", "the tool", "a leader", "the controller"])
    site = chance.choice([mirror.source, mirror.destination])
    assert isinstance(site, Kafka)
    leader = site.partition(*chance.choice(load.partitions)).leader
    node = leader if victim == "a leader" else site.active_controller()
    command = mirror.command("--switchover", "--reverse", reverse.name)
    with subprocess.Popen(tied_to_us(command), stdout=subprocess.DEVNULL) as tool:
        delay = chance.uniform(0, 1.5)
        with suppress(subprocess.TimeoutExpired):
            tool.wait(delay)
        when = f"after {delay:.2f} s" if tool.poll() is None else "after the end"
        print(f"{time.strftime('%X')} killing {victim} {when}; the site is {site.folder.name}")
        if victim == "the tool":
            tool.kill()
        else:
            site.kill(node)
            site.nodes[node].server.start()
            assert tool.wait() == 0
            site.start()


@pytest.mark.long
def test_twenty_switchovers_with_kills(lab: Lab, seed: int) -> None:
    chance = random.Random(seed)
    a, b = replicated_sites(lab)
    load = lab.enter_context(Load("load", 3, transactions=True, pause_ms=100))
    load.create_topics(a, replicas=3)
    load.start(a, reader=True)
    mirror, reverse = mirrors_between(lab, a, b, load)
    for _ in range(20):
        disturb(mirror, reverse, load, chance)
        switch_over(mirror, reverse)
        load.start(mirror.destination, reader=True)
        mirror, reverse = reverse, mirror
        for site in a, b:
            for topic in load.topics:
                site.wait_until_in_sync(topic)
    assert_none(load.finish(a))
    print(f"{load.acknowledged()} records were acknowledged")
    eventually(lambda: assert_none([f"B lacks {record}" for record in load.missing(b)]))


@pytest.mark.long
def test_a_hundred_partitions_switch_over(lab: Lab) -> None:
    """It prints how long writes were closed."""
    a, b = replicated_sites(lab)
    wide = lab.enter_context(Load("load-wide", 91, transactions=False, pause_ms=500))
    load = lab.enter_context(Load("load", 3, transactions=True, pause_ms=100))
    for each in wide, load:
        each.create_topics(a, replicas=3)
        each.start(a, reader=True)
    mirror, reverse = mirrors_between(lab, a, b, load)
    for _ in range(6):
        wait_until_caught_up(mirror, wide.partitions + load.partitions)
        switch_over(mirror, reverse)
        for each in wide, load:
            each.start(mirror.destination, reader=True)
        mirror, reverse = reverse, mirror
    assert_none(wide.finish(a) + load.finish(a))
