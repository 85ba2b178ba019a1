"""A read-process-write loop and transfers between two topics die with their cluster."""

import random

import pytest

from harness.broker import Broker
from harness.cluster import Cluster
from harness.java import NEWEST, OLDEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.process import Server
from harness.reads import UNCOMMITTED, Survey, finding, wait_for_markers, wait_until_caught_up
from harness.transactions.apps import Loop, Transfers, launch, partitions_of, wait_for_output
from harness.transactions.failover import (
    DEFAULT_INTERVALS,
    Report,
    Standby,
    about,
    assert_none,
    coordinators,
    disaster,
    doubts,
    revivable_source,
    revive,
)
from harness.transactions.salvage import exported, offer_faults, readable, stranded
from harness.waiting import wait_for

LOOP = Loop("loop")
BANK = Transfers("bank")
PARTITIONS = partitions_of([*LOOP.topics, *BANK.topics])

# So that each partition lags by itself on a slow link, as it would with several brokers.
MANY_CONNECTIONS = {"mirror.num.replica.fetchers": "8"}
# Long enough for a mirror to notice that its source is quiet, and to store what it has read.
QUIET_MS = 3000


def features(release: str, version: int) -> tuple[str, ...]:
    return ("--feature", f"transaction.version={version}") if release == NEWEST else ()


def start_apps(lab: Lab, source: Kafka) -> Server:
    LOOP.create_topics(source)
    BANK.create_topics(source)
    process = launch(lab, source, [LOOP.feed, LOOP.job, *BANK.tellers])
    run_for(process, source, 1)
    return process


def run_for(process: Server, cluster: Cluster, offsets: int) -> None:
    """A partition of the bank grows by about 50 a second."""
    wait_for_output(process, cluster, ["loop-output", *BANK.topics], offsets)


def hold_back(standby: Standby) -> None:
    """The copy will have debits without their credits, and outputs without their inputs."""
    standby.mirror.run("--pause", "--topics", "bank-credits,loop-input")


def restart_faults(standby: Standby) -> list[str]:
    """Kills the destination and starts it again, which must not change what a stop would do."""
    mirror, copy = standby.mirror, standby.copy
    assert isinstance(copy, Broker | Kafka)
    wait_for(lambda: mirror.status("bank-debits")["lastFetchAgeMs"] > QUIET_MS, "a quiet source")
    before = standby.stop("--dry-run")
    copy.kill()
    copy.start()
    mirror.wait_for_state("PAUSED", "bank-credits")
    after = standby.stop("--dry-run")
    return [] if before == after else [f"a restart changed the plan from {before} to {after}"]


def stop_faults(standby: Standby, must_go_back: bool) -> list[str]:
    """Stops the mirror, and judges the report, the copy and the backups."""
    copy = standby.copy
    committed, stored = readable(copy, PARTITIONS), readable(copy, PARTITIONS, UNCOMMITTED)
    foreseen = standby.stop("--dry-run")
    assert readable(copy, PARTITIONS, UNCOMMITTED) == stored
    assert not any(row["writable"] for row in standby.mirror.describe())

    report = standby.stop()

    removed = stored - readable(copy, PARTITIONS, UNCOMMITTED)
    reported = {r for r in stored if r.offset in truncated(report, r.topic, r.partition)}
    faults = [
        *doubts(report),
        *about("the bank", BANK.faults(copy)),
        *about("the loop", LOOP.faults_at_rest(copy)),
        *finding("records cut unlike the report says", list(removed ^ reported)),
        *finding("plain records cut", [r for r in removed if r.topic == "loop-input"]),
        *finding("records cut, and not exported", list(removed - exported(copy))),
        *offer_faults(committed, readable(copy, PARTITIONS), stranded(copy)),
    ]
    if foreseen != report:
        faults.append(f"the dry run said {foreseen}, and the stop {report}")
    if must_go_back and not (removed and report["rolledBack"] and report["wentBackMs"]):
        faults.append(f"nothing was taken back: {report}")
    return about(standby.mirror.name, faults)


def truncated(report: Report, topic: str, partition: int) -> range:
    cuts = (c for c in report.get("truncated", []) if c["topic"] == topic)
    return next((range(c["from"], c["to"]) for c in cuts if c["partition"] == partition), range(0))


@pytest.mark.parametrize(
    ("release", "version"),
    [(OLDEST, 1), pytest.param("3.9.1", 1, marks=pytest.mark.long), (NEWEST, 1), (NEWEST, 2)],
)
def test_transactions_are_whole_on_the_single_node_broker(
    lab: Lab, seed: int, release: str, version: int
) -> None:
    """It takes no transactional producers, so the loop is judged by where it would resume."""
    chance = random.Random(seed)
    flags = features(release, version)
    source = lab.kafka(release, name="a", settings=coordinators(5), format_arguments=flags)
    process = start_apps(lab, source)
    standbys = prompt, lagging, held = [
        Standby(lab, name, source, lab.broker(name, {**DEFAULT_INTERVALS, **settings}), ".*")
        for name, settings in {"prompt": {}, "lagging": MANY_CONNECTIONS, "held": {}}.items()
    ]
    for standby in standbys:
        standby.wait_until_ready(PARTITIONS)
    lagging.lag(chance)
    run_for(process, source, chance.randrange(100, 200))
    hold_back(held)
    run_for(process, source, chance.randrange(30, 80))

    disaster(source, process, standbys)

    faults = stop_faults(prompt, must_go_back=False) + stop_faults(lagging, must_go_back=False)
    faults += restart_faults(held) + stop_faults(held, must_go_back=True)
    assert_none(faults)


def resume(lab: Lab, cluster: Kafka) -> list[str]:
    """Runs the applications for a while, with their old transactional ids, and judges them."""
    process = launch(lab, cluster, [LOOP.job, *BANK.tellers])
    LOOP.finish(cluster, process)
    wait_for_output(process, cluster, BANK.topics, 20)
    process.stop()
    wait_for_markers(Survey(cluster, PARTITIONS))
    return about(f"resumed on {cluster.folder.name}", LOOP.faults(cluster) + BANK.faults(cluster))


@pytest.mark.parametrize("version", [pytest.param(1, marks=pytest.mark.long), 2])
def test_transactions_are_whole_on_the_plugin_and_after_the_failback(
    lab: Lab, seed: int, version: int
) -> None:
    chance = random.Random(seed)
    copy = lab.kafka(name="b", settings={**DEFAULT_INTERVALS, **MANY_CONNECTIONS}, plugin=True)
    source = revivable_source(lab, coordinators(5), features(NEWEST, version))
    process = start_apps(lab, source)
    standby = Standby(lab, "a-to-b", source, copy, ".*")
    standby.wait_until_ready(PARTITIONS)
    run_for(process, source, 50)
    hold_back(standby)
    run_for(process, source, chance.randrange(30, 80))
    standby.lag(chance)
    run_for(process, source, chance.randrange(100, 200))

    disaster(source, process, [standby])

    once_readable = readable(copy, PARTITIONS)
    faults = restart_faults(standby) + stop_faults(standby, must_go_back=True)
    assert_none(faults + resume(lab, copy))

    revive(source)
    once_readable |= readable(source, PARTITIONS)
    back = lab.mirror(copy, source, ".*")
    wait_until_caught_up(back, PARTITIONS)
    kept = readable(copy, PARTITIONS)
    assert readable(source, PARTITIONS) == kept
    assert stranded(source)
    faults = offer_faults(once_readable, kept, stranded(copy) + stranded(source))

    back.run("--stop", "--drain")
    assert_none(faults + resume(lab, source))
