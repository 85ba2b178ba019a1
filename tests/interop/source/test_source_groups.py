"""What the source client reads of groups, replicas and mirrors, on each generation of Kafka."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.clients import numbered
from harness.cluster import Cluster
from harness.group_commits import Committer
from harness.java import NEWEST, java_command
from harness.kafka import Kafka
from harness.lab import Lab
from harness.process import PROGRAMS, output_of, tied_to_us
from harness.waiting import wait_for, wait_until_equal

PROBE = PROGRAMS / "kmirror-group-probe"
ROUNDS = 10
SHARE_GROUPS = {
    "share.coordinator.state.topic.min.isr": "1",
    "share.coordinator.state.topic.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
}
SHARE_GROUP_COMMAND = "org.apache.kafka.tools.consumer.group.ShareGroupCommand"


def probe(cluster: Cluster, *question: str) -> list[str]:
    return sorted(output_of([PROBE, cluster.address, *question]).splitlines())


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def test_finds_the_offsets_of_each_kind_of_group(lab: Lab) -> None:
    kafka = lab.kafka(settings=SHARE_GROUPS)
    kafka.create_topic("t")
    kafka.write("t", numbered("record", 10))
    kafka.commit_offsets("t", {"only-commits": 2})
    for protocol, count in [("classic", 3), ("consumer", 4)]:
        settings = {"group.id": protocol, "group.protocol": protocol, "max.poll.records": "1"}
        consumer = lab.enter_context(kafka.consumer(settings))
        consumer.subscribe("t")
        consumer.read(count)
        consumer.commit()
    reset = ["--group", "queue", "--topic", "t", "--reset-offsets", "--to-latest", "--execute"]
    output_of(
        java_command(NEWEST, SHARE_GROUP_COMMAND, "--bootstrap-server", kafka.address, *reset)
    )

    wait_until_equal(
        lambda: probe(kafka),
        [
            "classic consumer t-0 3",
            "consumer consumer t-0 4",
            "only-commits consumer t-0 2",
            "queue share t-0 10",
        ],
    )


def check_open_transaction(kafka: Kafka, committer: Committer) -> None:
    committer.begin("writer")
    committer.commit_pending("old", "t", {0: 7, 2: 8})
    committer.commit_pending("new", "t", {1: 9})
    pending = [
        "new consumer t-1 -1 unstable",
        "old consumer t-0 3 unstable",
        "old consumer t-1 4",
        "old consumer t-2 -1 unstable",
    ]
    # Before Kafka 2.5 a source cannot tell.
    blind = ["old consumer t-0 3", "old consumer t-1 4"]
    assert probe(kafka, "offsets", "t") == (blind if kafka.version == "2.1.1" else pending)

    committer.end()
    wait_until_equal(
        lambda: probe(kafka, "offsets", "t"),
        ["new consumer t-1 9", "old consumer t-0 7", "old consumer t-1 4", "old consumer t-2 8"],
    )


def check_group_configs(kafka: Kafka) -> None:
    expected = ["unsupported"]
    if kafka.version == NEWEST:
        setting = "share.isolation.level=read_committed"
        kafka.tool("kafka-configs", "--alter", "--group", "queue", "--add-config", setting)
        expected = [f"queue {setting}"]
    wait_until_equal(lambda: probe(kafka, "configs", "", "old", "queue"), expected)


def check_many_rounds(kafka: Kafka, committer: Committer) -> None:
    """Prints what a round costs. Run it with -s to see that."""
    for number in range(1000):
        committer.commit(f"idle-{number}", "t", dict.fromkeys(range(10), 1))
    command = tied_to_us([PROBE, kafka.address, "rounds", "t"])
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as client:
        assert client.stdout
        pids = {"the source": kafka.nodes[1].server.pid, "the client": client.pid}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        for _ in range(ROUNDS):
            print(file=client.stdin, flush=True)
            assert client.stdout.readline() == "10004\n"
        for name, pid in pids.items():
            each = (cpu_seconds(pid) - before[name]) / ROUNDS
            print(f"Kafka {kafka.version}: a round takes {name} {each * 1000:.0f} ms of CPU")


# One test for each release, because a broker is slow to start.
@pytest.mark.parametrize(
    "version",
    [
        NEWEST,
        pytest.param("3.9.1", marks=pytest.mark.long),
        pytest.param("2.8.2", marks=pytest.mark.long),
        "2.1.1",
    ],
)
def test_the_client_reads_groups_whole_and_draws_no_error(lab: Lab, version: str) -> None:
    kafka = lab.kafka(version)
    kafka.create_topic("t", 10)
    kafka.commit_offsets("t", {"old": 3})
    committer = lab.enter_context(Committer(kafka.address))
    committer.commit("old", "t", {1: 4})
    check_open_transaction(kafka, committer)

    logged = len(kafka.output())
    check_group_configs(kafka)
    assert probe(kafka, "revoked", "another-cluster") == ["unsupported"]
    check_many_rounds(kafka, committer)
    assert not re.findall(r".*(?:ERROR|Exception).*", kafka.output()[logged:])


@pytest.mark.parametrize("version", [NEWEST, pytest.param("2.1.1", marks=pytest.mark.long)])
def test_a_replica_counts_while_its_broker_is_down(lab: Lab, version: str) -> None:
    kafka = lab.kafka(version, size=2)
    kafka.create_topic("one", assignment=[[1]])
    kafka.create_topic("two", assignment=[[1, 2], [2, 1]])
    kafka.stop(2)
    assert probe(kafka, "replicas", "one", "two") == ["one 1", "two 2"]


def test_the_single_node_broker_tells_its_replicas_and_hands_over(lab: Lab) -> None:
    a, b = lab.broker("a"), lab.broker("b")
    a.create_topic("t")
    for user in ("kept", "revoked"):
        a.change_acl("--add", "t", user)
    mirror = lab.mirror(a, b, "t")
    wait_for(lambda: b.acls("t") == a.acls("t"), "the ACLs")
    mirror.stop()
    b.change_acl("--remove", "t", "revoked")

    assert probe(b, "revoked", a.metadata().cluster_id) == ["t User:revoked"]
    assert probe(b, "revoked", "another-cluster") == []
    assert probe(b, "replicas", "t") == ["t 1"]
    assert probe(b, "configs", "g") == ["unsupported"]
