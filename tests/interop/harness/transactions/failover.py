"""A mirror of transactions over a link that can lag and break, and what its stop reports."""

import json
import random
import time
from collections.abc import Iterable
from typing import Any

from harness.clients import Settings
from harness.cluster import Cluster
from harness.kafka import Kafka, Quorum
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import Server
from harness.reads import Partition, finding, wait_until_caught_up
from harness.waiting import eventually
from harness.wire import Api

# The harness would shorten it, and with it the interval at which group offsets are synced.
DEFAULT_INTERVALS = {"mirror.metadata.refresh.interval.ms": "60000"}

Report = dict[str, Any]


def coordinators(partitions: int) -> Settings:
    """The harness would give each of a source's two internal topics one partition."""
    keys = ("offsets.topic.num.partitions", "transaction.state.log.num.partitions")
    return dict.fromkeys(keys, str(partitions))


def revivable_source(lab: Lab, settings: Settings, features: tuple[str, ...] = ()) -> Kafka:
    """Of the newest release, without the plug-in. A failback waits for its open transactions."""
    prompt = {
        "broker.session.timeout.ms": "6000",
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
    }
    quorum = Quorum(1, dedicated=True)
    return lab.kafka(
        name="a", settings={**prompt, **settings}, format_arguments=features, quorum=quorum
    )


def transactions_step(mirror: Mirror) -> Report:
    """The sync step, or nothing."""
    [listed] = json.loads(mirror.run("--list", "--json"))
    return next((step for step in listed["syncSteps"] if step["step"] == "transactions"), {})


def wait_until_following(mirror: Mirror) -> None:
    def check() -> None:
        step = transactions_step(mirror)
        assert step.get("lastSuccessAgeMs", -1) >= 0, step
        assert not step["errorMessage"]

    eventually(check)


class Standby:
    """A running mirror, with default settings unless it is given others."""

    def __init__(
        self,
        lab: Lab,
        name: str,
        source: Cluster,
        copy: Cluster,
        topics: str,
        settings: Settings = {},
    ) -> None:
        self.copy = copy
        self.link = lab.link(source)
        self.mirror = Mirror(name, source, copy)
        self.mirror.create({"bootstrap.servers": self.link.address, **settings})
        self.mirror.start(topics)

    def wait_until_ready(self, partitions: Iterable[Partition]) -> None:
        """Until the mirror follows the transactions, and has what the source holds now."""
        wait_until_following(self.mirror)
        wait_until_caught_up(self.mirror, partitions)

    def lag(self, chance: random.Random) -> None:
        """Each answer to a fetch now takes seconds, and each connection is behind by its own."""
        delays = random.Random(chance.random())

        def delay(reply: bytes) -> bytes:
            time.sleep(delays.uniform(1, 3))
            return reply

        self.link.edits[Api.FETCH] = delay

    def stop(self, *flags: str) -> Report:
        """What a plain stop says of transactions."""
        report = json.loads(self.mirror.run("--stop", "--json", *flags))["transactions"]
        print(f"{self.mirror.name}: {' '.join(['--stop', *flags])}: {report}")
        return dict(report or {})


def doubts(report: Report) -> list[str]:
    """Why the report does not say that every transaction is whole."""
    if report.get("whole") is True and not report["doubts"]:
        return []
    return finding("doubts", report.get("doubts", [])) or [f"the stop reports {report}"]


def disaster(source: Cluster, process: Server, standbys: Iterable[Standby]) -> None:
    """SIGKILL for the source and its applications. What was on its way never arrives."""
    source.kill()
    process.kill()
    for standby in standbys:
        standby.link.close()


def revive(source: Kafka) -> None:
    """With the plug-in, which it needs only now, to become a destination.

    The broker waits until its old session has ended. Were it fenced while it starts, Kafka would
    skip the markers of the commits that it had prepared, and leave those transactions open.
    """
    source.use_plugin(True)
    [controller] = source.controllers.values()
    source.start(controller.id)
    controller.server.wait_until(lambda: "Fencing broker 1" in controller.server.output())
    source.start()


def about(subject: str, faults: Iterable[str]) -> list[str]:
    return [f"{subject}: {fault}" for fault in faults]


def assert_none(faults: list[str]) -> None:
    assert not faults, "\n".join(["", *faults])
