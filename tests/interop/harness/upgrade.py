"""A mirror that release 1.0.0 has set up, with all that an upgrade must keep."""

import json
import re
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import first_release
from harness.clients import CONSUMER_DEFAULTS, Record, Settings, numbered
from harness.cluster import Cluster
from harness.credentials import plain_login, plain_users
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.plugin.pair import COMPACT, HURRIED, keyed
from harness.process import PROGRAMS
from harness.proxies.link import Link
from harness.reads import Partition, Survey, differences, wait_for_markers, wait_until_caught_up
from harness.traffic import GROUP, Application
from harness.waiting import eventually, wait_for, wait_until_equal
from harness.wire import Api

MIRRORING = ("plain", "compacted", "transactional")
STATES = {**dict.fromkeys(MIRRORING, "MIRRORING"), "paused": "PAUSED", "stopped": "STOPPED"}
PARTITIONS = 2
HISTORY = 1000  # Records of a kilobyte, in each partition.

_PASSWORDS = {"first": "correct-horse-battery", "second": "staple-of-the-second"}


def partitions_of(*topics: str) -> list[Partition]:
    return [Partition(topic, index) for topic in topics for index in range(PARTITIONS)]


def guarded_source(lab: Lab) -> Kafka:
    """One broker that is yet to start, whose LOGIN listener needs a password."""
    settings = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": plain_users(_PASSWORDS, own="first"),
    }
    listeners = {"LOGIN": "SASL_PLAINTEXT"}
    return lab.kafka(name="a", settings=settings, listeners=listeners, plugin=True, start=False)


class WatchedLink(Link):
    """Notes each record of the topics' history that is fetched through it."""

    def __init__(self, lab: Lab, addresses: list[str]) -> None:
        super().__init__(addresses)
        lab.callback(self.close)
        self.history: list[bytes] = []
        self.edits[Api.FETCH] = self._note

    def _note(self, reply: bytes) -> bytes:
        self.history += re.findall(rb"history of \w+-\d+ #\d+", reply)
        return reply


class Writers:
    """A producer for each topic, which never pauses, and what they were told."""

    def __init__(self, lab: Lab, era: str, clusters: dict[str, Cluster]) -> None:
        self._running: dict[str, Application] = {}
        for topic, cluster in clusters.items():
            settings = {"max.block.ms": "90000"}
            if topic == "transactional":
                settings["transactional.id"] = topic
            work = {"topic": topic, "partitions": PARTITIONS, "prefix": era}
            writer = Application(cluster, "writer", settings, **work)
            self._running[topic] = lab.enter_context(writer)

    def wait_for_progress(self) -> None:
        goals = {writer: writer.count() + 4 * PARTITIONS for writer in self._running.values()}
        wait_for(lambda: all(w.count() >= goal for w, goal in goals.items()), "the producers")

    def finish(self) -> dict[str, list[Record]]:
        """The acknowledged records, by topic. Raises if any write has failed."""
        for writer in self._running.values():
            writer.finish()
        return {topic: writer.records for topic, writer in self._running.items()}


class Estate:
    """Mirrors the topics of STATES with the tool of 1.0.0, and leaves them in those states.

    Each has a history, and a rehearsal has left backups. `old` and `new` are the two releases'
    tools. The group GROUP keeps reading the topic "plain" on the source.
    """

    def __init__(self, lab: Lab, source: Kafka, copy: Cluster) -> None:
        self.source = source
        self.copy = copy
        self.link = WatchedLink(lab, [source.nodes[1].addresses["LOGIN"]])
        self.old = Mirror("a-to-b", source, copy, programs=first_release.programs())
        self.new = replace(self.old, programs=PROGRAMS)
        self._write_history()
        self._set_up_mirror()
        self._backups = backups(self.old)
        self._exported = exported(self.old)
        self._paused = Survey(copy, partitions_of("paused")).read()
        assert len(self._exported) == 2 * 3
        assert len(set(self.link.history)) == len(STATES) * PARTITIONS * (HISTORY - 1)
        self.link.history.clear()
        self._segments = self._segment_files()
        assert self._segments
        group = {**CONSUMER_DEFAULTS, "group.id": GROUP}
        self._reader = lab.enter_context(Application(source, "reader", group, topic="plain"))

    def login(self, user: str) -> Settings:
        connection = {"bootstrap.servers": self.link.address, "security.protocol": "SASL_PLAINTEXT"}
        return connection | plain_login(user, _PASSWORDS[user])

    def overwrite_keys(self) -> None:
        """Until the source's cleaner has removed what this first wrote."""
        with self.source.producer() as producer:

            def write(index: int) -> int:
                # A cleaner waits until a hundredth of the log is new.
                return producer.send_keyed("compacted", keyed(secrets.token_hex(1500), 5), index)[0]

            first = {index: write(index) for index in range(PARTITIONS)}

            def check() -> None:
                for index in first:
                    write(index)
                for index, offset in first.items():
                    batches = self.source.batches("compacted", index)
                    assert not [b for b in batches if b.offset <= offset <= b.last_offset]

            eventually(check)

    def wait_until_passed(self) -> None:
        """Until the copy has the records and the group offsets that the source has now."""
        there, here = (Survey(c, partitions_of(*MIRRORING)) for c in (self.source, self.copy))
        ends, offsets = there.ends(), there.committed(GROUP)

        def check() -> None:
            assert not [p for p, end in here.ends().items() if end < ends[p]]
            assert not [p for p, offset in here.committed(GROUP).items() if offset < offsets[p]]

        eventually(check)

    def assert_kept(self, tool: Mirror) -> None:
        """The states and the backups are as 1.0.0 left them, and nothing was copied again."""

        def check_states() -> None:
            rows = [row for row in tool.describe() if row["topic"] in STATES]
            states = {Partition(row["topic"], row["partition"]): row["state"] for row in rows}
            assert states == {p: STATES[p.topic] for p in partitions_of(*STATES)}
            assert not [row for row in rows if row["suspect"] or row["lostRanges"]]

        eventually(check_states)
        assert Survey(self.copy, partitions_of("paused")).read() == self._paused
        assert exported(tool) == self._exported
        self.assert_nothing_copied_again(tool)

    def assert_nothing_copied_again(self, tool: Mirror) -> None:
        assert len(self.link.history) == 0
        assert backups(tool) == self._backups
        assert self._segments.items() <= self._segment_files().items()

    def assert_same_reads(self) -> None:
        """Once the source's producers have ended, and the paused topic is resumed."""
        partitions = partitions_of(*MIRRORING, "paused")
        there, here = Survey(self.source, partitions), Survey(self.copy, partitions)
        self._reader.finish()
        self._reader.close()
        wait_for_markers(there)
        wait_until_caught_up(self.new, partitions)
        assert_same_records(there, here)
        offsets = there.committed(GROUP)
        assert all(offsets[partition] > 0 for partition in partitions_of("plain"))
        wait_until_equal(lambda: here.committed(GROUP), offsets)

    def _write_history(self) -> None:
        for topic in STATES:
            configs = COMPACT | HURRIED if topic == "compacted" else {}
            self.source.create_topic(topic, PARTITIONS, configs=configs)
        with self.source.producer() as producer:
            for partition in partitions_of(*STATES):
                keys = [f"history of {partition} #{number}" for number in range(HISTORY - 1)]
                records = [(key, secrets.token_hex(500)) for key in keys]
                producer.send_keyed(partition.topic, records, partition.partition)
                # A mirror may read the last batch again, to compare it. The link passes over this.
                producer.send_keyed(partition.topic, [("last", "last")], partition.partition)
        self.overwrite_keys()

    def _set_up_mirror(self) -> None:
        self.old.create(self.login("first"))
        self.old.start(",".join(STATES))
        wait_until_caught_up(self.old, partitions_of(*STATES))
        self.old.run("--stop", "--topics", "plain,stopped")
        for topic in ("plain", "stopped"):
            self.copy.write(topic, numbered("rehearsal", 3))
        self.old.start("plain,stopped")
        wait_until_caught_up(self.old, partitions_of(*STATES))
        self.old.run("--stop", "--topics", "stopped")
        self.old.run("--pause", "--topics", "paused")
        for partition in partitions_of("paused"):
            self.old.wait_for_state("PAUSED", *partition)

    def _segment_files(self) -> dict[Path, int]:
        """The inodes on every replica, but for those that a cleaner replaces."""
        folders = partitions_of(*(STATES.keys() - {"compacted"}))
        files = [file for name in folders for file in self.copy.folder.glob(f"data*/{name}/*.log")]
        return {file: file.stat().st_ino for file in files}


def backups(tool: Mirror) -> set[tuple[str, int]]:
    """Where each is, and its size. An upgrade changes their names on the single-node broker."""
    tails = json.loads(tool.run("--salvage", "--json"))["tails"]
    return {(tail["location"], tail["bytes"]) for tail in tails}


def exported(tool: Mirror) -> list[dict[str, Any]]:
    """The records of the mirror's backups, without the backups' names and the newer fields."""
    records = map(json.loads, tool.run("--salvage", "--export", "-").splitlines())
    left_out = ("tail", "setAside", "stranded")
    return [{k: v for k, v in record.items() if k not in left_out} for record in records]


def assert_same_records(source: Survey, copy: Survey) -> None:
    copied = copy.read()
    for partition, records in source.read().items():
        assert len(records) >= HISTORY
        compacted = partition.topic == "compacted"
        assert differences(records, copied[partition], compacted) == [], partition


def assert_holds_exactly(cluster: Cluster, acknowledged: dict[str, list[Record]]) -> None:
    """After its history, each topic has those records: once, at their offsets, and no others."""
    for topic, records in acknowledged.items():
        logs = Survey(cluster, partitions_of(topic)).read().values()
        assert records
        assert [record for log in logs for record in log[HISTORY:]] == sorted(records), topic
