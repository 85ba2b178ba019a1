"""An exactly-once Kafka Streams job dies with its cluster, and resumes on three plugged brokers."""

import random
from collections.abc import Callable, Iterator

import pytest

from conftest import lab_for
from harness.java import Driver
from harness.kafka import REPLICATED, Kafka
from harness.lab import Lab
from harness.process import Server
from harness.reads import Partition, Survey, wait_until_caught_up
from harness.transactions.apps import Count, launch, partitions_of, wait_for_output
from harness.transactions.failover import (
    DEFAULT_INTERVALS,
    Standby,
    about,
    assert_none,
    coordinators,
    disaster,
    doubts,
    revivable_source,
    revive,
)


@pytest.fixture(scope="module")
def copy(
    request: pytest.FixtureRequest, driver: Driver, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Kafka]:
    with lab_for(request, driver, tmp_path_factory.mktemp("streams")) as lab:
        settings = {**REPLICATED, **DEFAULT_INTERVALS}
        del settings["broker.session.timeout.ms"]  # None of them dies, and the machine is busy.
        yield lab.kafka(name="b", size=3, settings=settings, plugin=True)


def partitions(*jobs: Count) -> list[Partition]:
    return partitions_of(t for job in jobs for t in (*job.topics, job.repartition, job.changelog))


class Sites:
    """Jobs under load on a new source. Each has a mirror, a link and so a failover of its own."""

    def __init__(self, lab: Lab, copy: Kafka, name: str, jobs: int, coordinator_count: int) -> None:
        self.lab = lab
        self.name = name
        self.copy = copy
        self.source = revivable_source(lab, coordinators(coordinator_count))
        self.jobs = [Count(f"{name}-{number}") for number in range(jobs)]
        self.lagging = self.jobs[::2]
        for job in self.jobs:
            job.create_topics(self.source)
        apps = [app for job in self.jobs for app in (job.feed, job.job)]
        self.process = launch(lab, self.source, apps)
        self.run_for(1)
        self.standbys = {
            job: Standby(lab, job.name, self.source, copy, f"{job.name}-.*") for job in self.jobs
        }
        for job, standby in self.standbys.items():
            standby.wait_until_ready(partitions(job))

    def run_for(self, outputs: int) -> None:
        """The slowest partition gets about 100 a second."""
        topics = [f"{job.name}-output" for job in self.jobs]
        wait_for_output(self.process, self.source, topics, outputs)

    def run_until_purged(self) -> None:
        """Streams deletes what it has read of a repartition topic, every 30 seconds."""
        survey = Survey(self.source, partitions_of(job.repartition for job in self.jobs))
        before = survey.starts()
        self.process.wait_until(lambda: all(n > before[p] for p, n in survey.starts().items()))

    def run_until_past_a_purge(self) -> None:
        """Until each lagging mirror has given up records that were purged before it copied them."""

        def lost(job: Count) -> list[object]:
            return [row["lostRanges"] for row in self.standbys[job].mirror.describe()]

        before = {job: lost(job) for job in self.lagging}
        self.process.wait_until(lambda: all(lost(job) != before[job] for job in self.lagging))

    def fail_over(self, chance: random.Random, run: Callable[[], None]) -> None:
        """Every other link lags while the jobs `run`."""
        for job in self.lagging:
            self.standbys[job].lag(chance)
        run()
        disaster(self.source, self.process, self.standbys.values())
        reports = {job: standby.stop() for job, standby in self.standbys.items()}
        faults = [fault for job in self.jobs for fault in about(job.name, doubts(reports[job]))]
        self.process = self._resume(self.copy)
        assert_none(faults + self._faults(self.copy))

    def fail_back_and_switch_back(self) -> None:
        revive(self.source)
        back = self.lab.mirror(self.copy, self.source, f"{self.name}-.*")
        wait_until_caught_up(back, partitions(*self.jobs))
        for job in self.jobs:
            job.finish(self.copy, self.process)
        self.process.stop()
        back.run("--stop", "--drain")
        self.process = self._resume(self.source)
        assert_none(self._faults(self.source))
        for job in self.jobs:
            assert set(job.outputs(self.copy)) < set(job.outputs(self.source))

    def _resume(self, cluster: Kafka) -> Server:
        process = launch(self.lab, cluster, [job.job for job in self.jobs])
        for job in self.jobs:
            job.finish(cluster, process)
        return process

    def _faults(self, cluster: Kafka) -> list[str]:
        place = cluster.folder.name
        return [
            f for job in self.jobs for f in about(f"{job.name} on {place}", job.faults(cluster))
        ]


def test_streams_counts_each_input_once(lab: Lab, copy: Kafka, seed: int) -> None:
    chance = random.Random(seed)
    sites = Sites(lab, copy, "short", jobs=2, coordinator_count=5)
    sites.fail_over(chance, lambda: sites.run_for(chance.randrange(700, 1100)))
    sites.fail_back_and_switch_back()


@pytest.mark.long
@pytest.mark.parametrize("number", range(5))
def test_streams_counts_each_input_once_in_twenty_failovers(
    lab: Lab, copy: Kafka, seed: int, number: int
) -> None:
    """Four to a disaster. One comes as a purge overtakes the mirrors, and one after that."""
    chance = random.Random(seed)
    sites = Sites(lab, copy, f"long{number}", jobs=4, coordinator_count=50)

    def run() -> None:
        if number == 0:
            sites.run_until_purged()
            sites.run_for(chance.randrange(1, 600))
        elif number == 1:
            sites.run_until_past_a_purge()
            sites.run_for(chance.randrange(500, 800))
        else:
            sites.run_for(chance.randrange(700, 1600))

    sites.fail_over(chance, run)
    sites.fail_back_and_switch_back()
