"""Upgrades from release 1.0.0, whose own programs write the data and play the other cluster."""

import json
from dataclasses import replace

import pytest

from harness import first_release
from harness.clients import Record, numbered, values
from harness.cluster import Cluster
from harness.kafka import REPLICATED, Kafka, Quorum
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import PROGRAMS, output_of
from harness.reads import Partition, Survey, wait_for_markers, wait_until_caught_up
from harness.transactions.failover import wait_until_following
from harness.upgrade import (
    HISTORY,
    STATES,
    Estate,
    WatchedLink,
    Writers,
    assert_holds_exactly,
    assert_same_records,
    exported,
    guarded_source,
    partitions_of,
)
from harness.waiting import wait_for

pytestmark = pytest.mark.long

SPARES = ("spare-1", "spare-3")  # Each is stopped in the mixed cluster, through that broker.


def start_on_first_release(lab: Lab) -> tuple[Kafka, Kafka]:
    patient = {**REPLICATED, "broker.session.timeout.ms": "18000"}  # No broker is killed here.
    a = guarded_source(lab)
    b = lab.kafka(name="b", size=3, quorum=Quorum(3), settings=patient, plugin=True, start=False)
    for cluster in (a, b):
        cluster.use_plugin(True, programs=first_release.programs())
        cluster.start()
    return a, b


def start_writers(lab: Lab, source: Cluster, copy: Cluster) -> Writers:
    on_the_source = dict.fromkeys(("plain", "transactional", "paused"), source)
    writers = Writers(lab, "upgrade", {**on_the_source, "stopped": copy})
    writers.wait_for_progress()
    return writers


def go_on(estate: Estate, writers: Writers) -> None:
    estate.overwrite_keys()
    writers.wait_for_progress()
    estate.wait_until_passed()


def upgrade(b: Kafka, id: int, estate: Estate, writers: Writers) -> None:
    """The mirror goes on without that broker, and then with it as every partition's leader."""
    b.stop(id)
    go_on(estate, writers)
    b.use_plugin(True, id)
    b.start(id)
    b.nodes[id].server.wait_until(lambda: "mirroring is ready" in b.nodes[id].server.output())
    for topic in b.metadata().topics:
        b.wait_until_in_sync(topic)
    b.lead_from(id, STATES)
    go_on(estate, writers)
    estate.assert_kept(estate.new)


def pause_verify_and_stop(tool: Mirror, topic: str) -> None:
    tool.run("--pause", "--topics", topic)
    tool.wait_for_state("PAUSED", topic)
    tool.source.write(topic, ["while paused"])
    tool.run("--resume", "--topics", topic)
    wait_until_caught_up(tool, [Partition(topic, 0)])
    [verified] = json.loads(tool.run("--verify", "--topics", topic, "--json"))["partitions"]
    assert (verified["result"], verified["sameRecords"]) == ("same", 1)
    tool.run("--stop", "--topics", topic)
    tool.destination.write(topic, ["own"])
    assert values(tool.destination.read(topic)) == ["while paused", "own"]


def use_the_new_tool(b: Kafka, id: int, estate: Estate) -> None:
    tool = replace(estate.new, login={"bootstrap.servers": b.nodes[id].address})
    [listed] = json.loads(tool.run("--list", "--json"))
    assert listed["config"]["sasl.jaas.config"] is None
    pause_verify_and_stop(tool, f"spare-{id}")
    estate.assert_kept(tool)


def use_the_old_tool(estate: Estate) -> None:
    """The whole life of another mirror."""
    tool, topic = replace(estate.old, name="another"), "another"
    estate.source.create_topic(topic)
    tool.create(estate.login("first"))
    tool.start(topic)
    pause_verify_and_stop(tool, topic)
    [plan] = json.loads(tool.run("--start", "--dry-run", "--topics", topic, "--json"))["partitions"]
    assert plan["keepRange"] == {"from": 0, "to": 1}
    tool.start(topic)
    assert [record["value"] for record in exported(tool)] == ["own"]
    tool.run("--salvage", "--topics", topic, "--purge")
    assert exported(tool) == []
    estate.source.write(topic, ["drained"])
    tool.run("--stop", "--drain")
    assert values(estate.copy.read(topic)) == ["while paused", "drained"]
    tool.run("--delete")
    listed = json.loads(output_of(tool.tool("--list", "--json")))
    assert [row["mirror"] for row in listed] == ["a-to-b"]


def change_the_password(b: Kafka, estate: Estate, writers: Writers) -> None:
    """Its new key must also reach the brokers that started under a controller of 1.0.0."""
    estate.old.run("--alter", "--mirror-config", estate.old.config_file(estate.login("second")))
    for id in b.nodes:
        b.lead_from(id, STATES)
        go_on(estate, writers)


def fail_over(lab: Lab, estate: Estate) -> dict[str, list[Record]]:
    """The link breaks under load. Returns what the source acknowledged, before and after that."""
    writers = Writers(lab, "disaster", dict.fromkeys(("plain", "transactional"), estate.source))
    writers.wait_for_progress()
    wait_until_following(estate.new)
    estate.wait_until_passed()
    estate.link.close()
    writers.wait_for_progress()
    acknowledged = writers.finish()
    assert json.loads(estate.new.run("--stop", "--json"))["transactions"]["whole"]
    writers = Writers(lab, "failover", dict.fromkeys(STATES.keys() - {"compacted"}, estate.copy))
    writers.wait_for_progress()
    writers.finish()
    with estate.copy.producer() as producer:
        producer.send_keyed("compacted", [(key, "failover") for key in numbered("new", 3)])
    return acknowledged


def fail_back(lab: Lab, a: Kafka, b: Kafka, acknowledged: dict[str, list[Record]]) -> None:
    """What A acknowledged and B never kept is in A's backups, and nothing older is."""
    partitions, link = partitions_of(*STATES), WatchedLink(lab, b.addresses)
    wait_for_markers(Survey(b, partitions))
    back = Mirror("b-to-a", b, a, programs=first_release.programs())
    back.create({"bootstrap.servers": link.address})
    back.start(",".join(STATES))
    wait_until_caught_up(back, partitions)
    print(f"The failback fetched {link.fetched_bytes} bytes.")
    assert len(link.history) == 0
    assert_same_records(Survey(b, partitions), Survey(a, partitions))
    saved = exported(back)
    assert all("disaster" in record["value"] for record in saved)
    for topic, records in acknowledged.items():
        held = {r for log in Survey(a, partitions_of(topic)).read().values() for r in log}
        stranded = {(r.partition, r.offset, r.value) for r in set(records) - held}
        assert stranded
        assert stranded <= {
            (r["partition"], r["offset"], r["value"]) for r in saved if r["topic"] == topic
        }


def test_three_brokers_are_upgraded_one_at_a_time_under_load(lab: Lab) -> None:
    a, b = start_on_first_release(lab)
    estate = Estate(lab, a, b)
    for topic in SPARES:
        a.create_topic(topic)
    estate.old.start(",".join(SPARES))
    assert all(len(b.partition(*partition).replicas) == 3 for partition in partitions_of(*STATES))
    writers = start_writers(lab, a, b)
    go_on(estate, writers)

    upgrade(b, 1, estate, writers)
    use_the_new_tool(b, 1, estate)
    upgrade(b, 2, estate, writers)
    use_the_new_tool(b, 3, estate)
    upgrade(b, 3, estate, writers)
    wait_for(lambda: list(b.nodes[1].data.glob("this-cluster-has-mirror-topics.*")), "the feature")

    use_the_old_tool(estate)
    change_the_password(b, estate, writers)
    estate.assert_kept(estate.old)
    estate.old.run("--resume", "--topics", "paused")
    acknowledged = writers.finish()
    print({topic: len(records) for topic, records in acknowledged.items()}, "were acknowledged.")
    estate.assert_same_reads()
    for id in b.nodes:
        b.lead_from(id, STATES)
        assert_holds_exactly(b, acknowledged)
    estate.assert_nothing_copied_again(estate.new)

    fail_back(lab, a, b, fail_over(lab, estate))


def test_the_single_node_broker_goes_on_from_its_data_directory(lab: Lab) -> None:
    a, b = guarded_source(lab), lab.broker(programs=first_release.programs())
    a.use_plugin(False)
    a.start()
    estate = Estate(lab, a, b)
    writers = start_writers(lab, a, b)
    go_on(estate, writers)

    b.stop()
    estate.overwrite_keys()
    b.use(PROGRAMS)
    b.start()

    go_on(estate, writers)
    for tool in (estate.new, estate.old):
        estate.assert_kept(tool)
    estate.new.run("--resume", "--topics", "paused")
    acknowledged = writers.finish()
    estate.assert_same_reads()
    assert_holds_exactly(b, acknowledged)
    estate.assert_nothing_copied_again(estate.new)
    verified = json.loads(estate.new.run("--verify", "--topics", "plain,paused", "--json"))
    assert [row["sameRecords"] > HISTORY for row in verified["partitions"]] == [True] * 4
