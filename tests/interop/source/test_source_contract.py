"""The SourceClient contract suite, on our TCP client and real Kafka.

The suite is a C++ program, tests/contracts/tcp_source.cc, which asks for what it needs done.
"""

import socket
import subprocess

import pytest

from harness.clients import Producer
from harness.java import NEWEST, OLDEST
from harness.kafka import AUTHORIZER, Kafka
from harness.lab import Lab
from harness.process import LOOPBACK, PROGRAMS, tied_to_us
from harness.reads import Partition, Survey
from harness.waiting import wait_for


class Source:
    """One method for each thing that the program may ask."""

    def __init__(self, kafka: Kafka, producer: Producer, dead_port: int) -> None:
        self._kafka = kafka
        self._producer = producer
        self._dead_port = dead_port
        self._leader = max(kafka.nodes)

    def features(self) -> str:
        oldest = self._kafka.version == OLDEST
        return "" if oldest else "topic_ids checks_divergence leader_epochs authorizer"

    def cluster_id(self) -> str:
        return str(self._kafka.admin("cluster_id"))

    def address(self) -> str:
        return self._kafka.address

    def dead_address(self) -> str:
        return f"{LOOPBACK}:{self._dead_port}"

    def create_topic(self, topic: str, partitions: str, settings: str) -> None:
        configs = dict(setting.split("=") for setting in settings.split())
        assignment = [[self._leader]] * int(partitions)
        self._kafka.create_topic(topic, assignment=assignment, configs=configs)
        # Metadata can name a leader that has yet to take up its partition.
        Survey(self._kafka, [Partition(topic, index) for index in range(int(partitions))]).starts()

    def produce(self, topic: str, partition: str, value: str) -> None:
        self._producer.send(topic, [value], int(partition))

    def delete_records(self, topic: str, partition: str, before: str) -> None:
        self._kafka.admin("delete_records", topic=topic, partition=int(partition), before=before)

    def commit(self, group: str, topic: str, partition: str, *position: str) -> None:
        where = {"group": group, "topic": topic, "partition": int(partition)}
        self._kafka.admin("commit_position", position=position, **where)

    def create_acl(self, *acl: str) -> None:
        self._kafka.admin("create_acl", acl=acl)

    def restart(self, topic: str, partition: str) -> None:
        self._kafka.stop(self._leader)
        self._kafka.start()
        wait_for(lambda: self._kafka.partition(topic, int(partition)).leader >= 0, "a leader")


@pytest.mark.parametrize("version", [NEWEST, pytest.param("3.9.1", marks=pytest.mark.long), OLDEST])
def test_the_tcp_client_keeps_the_contract(lab: Lab, version: str) -> None:
    settings = {"auto.create.topics.enable": "true", **({} if version == OLDEST else AUTHORIZER)}
    # With ZooKeeper, a lone broker comes back in its old epoch: no controller saw it go.
    kafka = lab.kafka(version, size=2 if version == OLDEST else 1, settings=settings)
    # A port that is ours, and on which nothing listens.
    dead = lab.enter_context(socket.socket())
    dead.bind((LOOPBACK, 0))
    producer = lab.enter_context(kafka.producer({"enable.idempotence": "false"}))
    source = Source(kafka, producer, dead.getsockname()[1])

    command = tied_to_us([PROGRAMS / "tcp-source-contract"])
    passed = 0
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as suite:
        assert suite.stdout
        for line in suite.stdout:
            if line.startswith("ask\t"):
                _, method, *words = line.removesuffix("\n").split("\t")
                print(getattr(source, method)(*words) or "", file=suite.stdin, flush=True)
            else:
                print(line, end="")
                passed += line.startswith("[       OK ]")
    assert suite.returncode == 0
    assert passed > 0
