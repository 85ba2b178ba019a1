"""The Go package's own tests, and franz-go's kfake as a destination and as a source."""

import re
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import wire
from harness.clients import kcat_read, kcat_write, numbered, values
from harness.cluster import Cluster
from harness.java import JavaError
from harness.kafka import Kafka
from harness.lab import Lab
from harness.manual import README, Page, is_excerpt
from harness.mirror import Mirror
from harness.process import LOOPBACK, PROGRAMS, ROOT, Server, free_port, tied_to_us
from harness.waiting import eventually

GO = ROOT / "go"
KFAKE = GO / "kfake"
MANUAL = Page(ROOT / "docs" / "go.md")
GLUE_LINES_MAX = 249


def go(module: Path, *arguments: str | Path) -> None:
    """Go ends a test by itself after ten minutes."""
    command = tied_to_us([ROOT / "tools" / "with-go", "go", "-C", module, *arguments])
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def fetched() -> None:
    go(KFAKE, "generate")


@pytest.fixture(scope="module")
def program(fetched: None) -> Path:
    go(KFAKE, "build", "-o", PROGRAMS / "kfake", "./cmd/kfake")
    return PROGRAMS / "kfake"


class Kfake(Cluster):
    def __init__(self, lab: Lab, program: Path, *flags: str) -> None:
        super().__init__(lab.driver, lab.folder / "kfake")
        self._port = free_port()
        command = [str(program), "-port", str(self._port), *flags]
        self._server = Server(command, self.folder / "broker.out")
        lab.callback(self.kill)
        self._server.start()
        self._server.wait_until(lambda: "ready" in self._server.output())

    @property
    def addresses(self) -> list[str]:
        return [f"{LOOPBACK}:{self._port}"]

    def partition_folder(self, topic: str, partition: int = 0) -> Path:
        raise AssertionError("kfake keeps its logs in memory")

    def kill(self) -> None:
        self._server.kill()

    def end_of_epoch(self, topic: str, epoch: int) -> tuple[int, int]:
        """Its answer to OffsetForLeaderEpoch, for partition 0."""
        body = struct.pack(">ii", -1, 1) + wire._string(topic) + struct.pack(">4i", 1, 0, -1, epoch)
        reply = wire._call(self.address, wire.Api.OFFSET_FOR_LEADER_EPOCH, 3, body)
        _throttle, _topics, _name = reply.integer(4), reply.items(), reply.string()
        _partitions, error, _index = reply.items(), reply.integer(2), reply.integer(4)
        assert error == 0
        return reply.integer(4), reply.integer(8)


def wait_until_mirrored(mirror: Mirror, topic: str) -> None:
    def check() -> None:
        status = mirror.status(topic)
        assert (status["state"], status["lag"]) == ("MIRRORING", 0), status
        assert mirror.destination.read(topic) == mirror.source.read(topic)

    eventually(check)


def wait_for_a_fetch(mirror: Mirror, topic: str) -> None:
    """Until the source has answered one well, after this call began."""
    began = time.monotonic()

    def check() -> None:
        passed_ms = (time.monotonic() - began) * 1000
        age_ms = mirror.status(topic)["lastFetchAgeMs"]
        assert age_ms is not None
        assert age_ms < passed_ms

    eventually(check)


def test_the_package() -> None:
    go(GO, "test", "-count=1", "./...")


@pytest.mark.usefixtures("fetched")
def test_kfake_passes_the_suites_which_catch_its_defect() -> None:
    go(KFAKE, "test", "-count=1", ".")


def line_count(*files: Path) -> int:
    return sum(len(file.read_text().splitlines()) for file in files)


@pytest.mark.parametrize("page", [README, MANUAL], ids=["readme", "manual"])
def test_the_stated_sizes_are_true(page: Page) -> None:
    text = " ".join(page.prose.split())
    glue = line_count(KFAKE / "mirror.go")
    assert glue <= GLUE_LINES_MAX
    assert re.findall(r"([\d,]+) lines of Go\b", text) == [str(glue)]
    solo = line_count(*(GO / "solo").glob("*.go"))
    assert re.findall(r"about ([\d,]+) more\b", text) == [f"{round(solo, -2):,}"]


def test_each_snippet_of_the_manual_is_part_of_the_code() -> None:
    snippets = [block.text for block in MANUAL.blocks if block.language == "go"]
    assert snippets
    assert [s for s in snippets if not any(is_excerpt(s, f) for f in GO.rglob("*.go"))] == []


def test_kafka_fails_over_to_kfake_and_back(
    lab: Lab, two_sites: tuple[Kafka, Kafka], program: Path, topic: str
) -> None:
    kafka, kfake = two_sites[0], Kfake(lab, program)
    kafka.create_topic(topic)
    shared = numbered("shared", 10)
    kafka.write(topic, shared[:5], settings={"compression.type": "zstd"})
    with kafka.producer({"transactional.id": topic}) as producer:
        for batch, finish in ((["aborted"], producer.abort), (shared[5:], producer.commit)):
            producer.begin()
            producer.send(topic, batch)
            finish()
        producer.begin()
        producer.send(topic, ["undecided"])
        group = {"group.id": topic, "max.poll.records": "1"}
        with kafka.consumer(group) as consumer:
            consumer.assign(topic)
            assert values(consumer.read(7)) == shared[:7]
            consumer.commit()

        outage = lab.link(kafka)
        forward = lab.mirror(kafka, kfake, topic, {"acls.include": ""}, through=outage)
        wait_until_mirrored(forward, topic)
        forward.wait_for_groups(topic, [topic])
        forward.run("--verify")
        with pytest.raises(JavaError, match="PolicyViolation"):
            kfake.write(topic, ["refused"])

        outage.hold_after(0)
        producer.commit()
    kafka.write(topic, ["stranded"])
    forward.stop()

    kfake.write(topic, ["java"])
    kcat_write(kfake.address, topic, ["librdkafka"])
    with kfake.consumer(group) as consumer:
        consumer.subscribe(topic)
        assert values(consumer.read(4)) == [*shared[7:], "java"]
        consumer.commit()
    served = kcat_read(kfake.address, "-C", "-t", topic)
    assert values(served) == [*shared, "java", "librdkafka"]

    back = Mirror(f"{topic}-back", kfake, kafka)
    back.create({"acls.include": ""})
    back.start(topic)
    wait_until_mirrored(back, topic)
    back.run("--stop", "--drain")
    back.run("--delete")

    kafka.write(topic, ["home again"])
    assert kafka.read(topic)[:-1] == served
    with kafka.consumer(group) as consumer:
        consumer.assign(topic)
        assert values(consumer.read_to_end()) == ["librdkafka", "home again"]


def test_stock_kfake_is_mirrored_through_an_election_on_an_idle_partition(
    lab: Lab, program: Path, topic: str
) -> None:
    # The Java client cannot read kfake's answer to CreateTopics.
    kfake, broker = Kfake(lab, program, "-stock", "-topic", topic), lab.broker()

    def elect() -> None:
        before = kfake.partition(topic).epoch
        kfake.admin("elect_preferred", topic=topic, partition=0)
        assert kfake.end_of_epoch(topic, before) == (-1, -1)

    kfake.write(topic, ["before"])
    kfake.commit_offsets(topic, {"readers": 1})
    mirror = lab.mirror(kfake, broker, topic)
    wait_until_mirrored(mirror, topic)

    # The restart has the mirror check its log against a leader that has written nothing.
    elect()
    broker.stop()
    broker.start()
    wait_until_mirrored(mirror, topic)
    kfake.write(topic, ["between"])
    wait_until_mirrored(mirror, topic)
    elect()
    wait_for_a_fetch(mirror, topic)
    wait_until_mirrored(mirror, topic)
    kfake.write(topic, ["after"])
    wait_until_mirrored(mirror, topic)
    mirror.wait_for_groups(topic, ["readers"])

    kfake.kill()
    mirror.stop()
    broker.write(topic, ["failed over"])
    with broker.consumer({"group.id": "readers"}) as consumer:
        consumer.assign(topic)
        assert values(consumer.read_to_end()) == ["between", "after", "failed over"]
    assert values(broker.read(topic)) == ["before", "between", "after", "failed over"]
