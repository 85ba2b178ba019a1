"""Two sources with the same names share a destination, by way of topics.prefix."""

import json

from harness.clients import numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.hosts import Host
from harness.plugin.pair import Pair
from harness.reads import Partition, Survey, wait_for_markers
from harness.rights import Acl, Operation, Resource, acls_of, allow, grant, revoke
from harness.waiting import moment_ms, wait_until_equal

USER = "regional"
# The sources are shared, and have the ACLs of other tests too.
OWN_ACLS = {"acls.include": f";;;;User:{USER}"}
DRAIN = ("--stop", "--drain", "--quiet-period", "1s")


def acls_of_user(cluster: Kafka) -> set[Acl]:
    return {acl for acl in acls_of(cluster) if acl.principal == f"User:{USER}"}


def group_acl(group: str) -> Acl:
    return allow(USER, Operation.READ, Resource.GROUP, group)


class Region:
    """A source, and its application. That has a topic, a group and transactions of one name."""

    def __init__(self, pair: Pair, home: Kafka, hub: Kafka, prefix: str) -> None:
        self._pair = pair
        self.home = home
        self.hub = hub
        self.prefix = prefix
        self.name = pair.topic
        self.committed: list[str] = []
        self._consumed = 0
        home.create_topic(self.name)
        pair.lab.callback(lambda: revoke(home, *acls_of_user(home)))
        grant(home, *self.acls_on(home))

    def name_on(self, cluster: Kafka) -> str:
        return self.prefix + self.name if cluster is self.hub else self.name

    def acls_on(self, cluster: Kafka) -> set[Acl]:
        name, on_hub = self.name_on(cluster), cluster is self.hub
        return {
            allow(USER, Operation.READ, Resource.TOPIC, self.prefix if on_hub else "*", on_hub),
            allow(USER, Operation.WRITE, Resource.TRANSACTIONAL_ID, name),
            group_acl(name),
        }

    def write(self, cluster: Kafka, era: str, count: int) -> None:
        records = numbered(self.prefix + era, count)
        cluster.write(self.name_on(cluster), records)
        self.committed += records

    def consume(self, cluster: Kafka, count: int) -> None:
        """A new member of the group must get the next records, and none twice."""
        name = self.name_on(cluster)
        reset = "none" if self._consumed else "earliest"
        settings = {"group.id": name, "max.poll.records": "1", "auto.offset.reset": reset}
        with cluster.consumer(settings) as consumer:
            consumer.subscribe(name)
            assert values(consumer.read(count)) == self.committed[self._consumed :][:count]
            consumer.commit()
        self._consumed += count

    def consume_the_rest(self, cluster: Kafka) -> None:
        self.consume(cluster, len(self.committed) - self._consumed)

    def mirror_to_hub(self) -> Mirror:
        settings = {"topics.prefix": self.prefix, **OWN_ACLS}
        return self._pair.create_mirror(self.home, self.hub, settings)

    def fail_back(self, topics: str) -> None:
        settings = {"source.topics.prefix": self.prefix, **OWN_ACLS}
        back = self._pair.create_mirror(self.hub, self.home, settings)
        back.start(topics)
        back.run(*DRAIN)
        assert [row["topic"] for row in back.describe()] == [self.name]
        assert json.loads(back.run("--salvage", "--json"))["tails"] == []


def write_transactions_around_a_moment(lab: Lab, region: Region) -> int:
    """One has ended by then. Two are open, of which the later one aborts."""
    topic = region.name
    settings = [
        {"transactional.id": f"{topic}-{n}", "transaction.timeout.ms": "900000"} for n in (1, 2)
    ]
    first, second = (lab.enter_context(region.home.producer(each)) for each in settings)
    survey = Survey(region.home, [Partition(topic, 0)])
    first.begin()
    first.send(topic, ["old-0", "old-1"])
    first.commit()
    wait_for_markers(survey)
    first.begin()
    second.begin()
    first.send(topic, ["across-0"])
    second.send(topic, ["aborted"])
    moment = moment_ms()
    first.send(topic, ["across-1"])
    second.abort()
    first.commit()
    wait_for_markers(survey)
    region.committed += ["old-0", "old-1", "across-0", "across-1"]
    return moment


def test_two_sources_fail_over_and_back(combined: Host, lab: Lab, pair: Pair) -> None:
    hub = combined.kafka
    east, west = Region(pair, pair.a, hub, "east."), Region(pair, pair.b, hub, "west.")
    moment = write_transactions_around_a_moment(lab, east)
    east.write(east.home, "home", 4)
    west.write(west.home, "home", 8)
    east.consume(east.home, 3)
    west.consume(west.home, 1)

    from_east, from_west = east.mirror_to_hub(), west.mirror_to_hub()
    from_east.run("--start", "--topics", east.name, "--from", str(moment))
    from_west.start(west.name_on(hub))
    wait_until_equal(lambda: acls_of_user(hub), east.acls_on(hub) | west.acls_on(hub))

    # East's group works on the hub while west's, of the same name, goes on at home.
    assert f"which calls it '{east.name_on(hub)}'" in from_east.refusal(
        "--stop", "--topics", east.name
    )
    from_east.run(*DRAIN, "--topics", east.name_on(hub))
    assert hub.read(east.name_on(hub)) == east.home.read(east.name)[2:]
    east.consume(hub, 2)
    west.consume(west.home, 2)
    from_west.run(*DRAIN)
    assert hub.read(west.name_on(hub)) == west.home.read(west.name)
    for region, count in (east, 4), (west, 6):
        region.write(hub, "hub", 3)
        region.consume(hub, count)
    grant(hub, group_acl("east.later"))

    east.fail_back(".*")
    west.fail_back(west.name_on(hub))

    for region in east, west:
        region.write(region.home, "back", 1)
        region.consume_the_rest(region.home)
        assert values(region.home.read(region.name)) == region.committed
    wait_until_equal(
        lambda: acls_of_user(east.home), east.acls_on(east.home) | {group_acl("later")}
    )
    assert acls_of_user(west.home) == west.acls_on(west.home)
