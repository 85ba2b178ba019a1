"""The rollback plan keeps transactions whole, from the logs that real coordinators write."""

import random
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import pytest

from harness.clients import numbered
from harness.java import NEWEST, OLDEST
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import Batch
from harness.process import PROGRAMS, output_of
from harness.waiting import wait_until_equal

JOBS = ["first", "second"]
INPUTS = 20
FAILOVERS = 100
LOGS = ["debits", "credits", "__consumer_offsets", "__transaction_state"]


def run_jobs(kafka: Kafka, chance: random.Random) -> None:
    """Each job makes a debit and a credit of each input. Their transactions overlap."""
    for topic in ["input", "debits", "credits"]:
        kafka.create_topic(topic)
    kafka.write("input", numbered("input", INPUTS))
    producers = {job: kafka.producer({"transactional.id": job}) for job in JOBS}

    def steps(job: str) -> Iterator[bool]:
        done = 0
        while done < INPUTS:
            producers[job].begin()
            for topic in ["debits", "credits"]:
                producers[job].send(topic, [f"<{job}>"])
                yield False
            producers[job].send_offset(job, "input", done + 1)
            yield False
            fate = chance.random()
            if fate < 0.05:
                producers[job].close()
                producers[job] = kafka.producer({"transactional.id": job})
            elif fate < 0.15:
                producers[job].abort()
            else:
                producers[job].commit()
                done += 1
        producers[job].close()

    running = [steps(job) for job in JOBS]
    while running:
        job = chance.choice(running)
        if next(job, True):
            running.remove(job)


def copy_of(batches: list[Batch], until_ms: float) -> list[Batch]:
    return list(takewhile(lambda batch: batch.timestamp <= until_ms, batches))


def plan_for(copies: dict[str, list[Batch]], folder: Path) -> list[list[str]]:
    for topic, batches in copies.items():
        (folder / topic).write_bytes(b"".join(batch.data for batch in batches))
    files = "".join(f"{topic} {folder / topic}\n" for topic in copies)
    lines = output_of([PROGRAMS / "kmirror-rollback-probe"], files).splitlines()
    return [line.split() for line in lines]


def committed(topic: str, batches: list[Batch], plan: list[list[str]], job: str) -> int:
    """How many of the job's records a read_committed consumer gets after the stop."""

    def planned(action: str) -> list[int]:
        return [int(line[2]) for line in plan if line[:2] == [action, topic]]

    count = 0
    pending: dict[int, int] = {}
    for batch in batches:
        if any(batch.offset >= end for end in planned("truncate")):
            break
        earlier = pending.pop(batch.producer_id, 0)
        if not batch.control_type:
            pending[batch.producer_id] = earlier + batch.data.count(f"<{job}>".encode())
        count += earlier if batch.control_type == "COMMIT" else 0
    return count + sum(pending[producer] for producer in planned("commit"))


@pytest.mark.parametrize(
    ("release", "version"),
    [
        (OLDEST, 1),
        pytest.param("3.9.1", 1, marks=pytest.mark.long),
        pytest.param(NEWEST, 1, marks=pytest.mark.long),
        (NEWEST, 2),
    ],
)
def test_each_job_has_as_many_debits_as_credits_and_inputs(
    lab: Lab, seed: int, release: str, version: int
) -> None:
    chance = random.Random(seed)
    features = ("--feature", f"transaction.version={version}") if release == NEWEST else ()
    kafka = lab.kafka(release, format_arguments=features)
    run_jobs(kafka, chance)
    logs: dict[str, list[Batch]] = {}

    def whole_plan() -> list[list[str]]:
        logs.update({topic: kafka.batches(topic) for topic in ["input", *LOGS]})
        return sorted(plan_for(logs, lab.folder))

    offsets = [["offset", job, str(INPUTS)] for job in JOBS]
    wait_until_equal(whole_plan, offsets + [["version", str(version)] for _ in JOBS])

    times = [batch.timestamp for batch in logs["debits"] if batch.control_type]
    torn_without_a_plan = 0
    for _ in range(FAILOVERS):
        death = chance.randrange(4, len(times))
        copies = dict(logs)
        for topic in LOGS:
            until = chance.uniform(times[death - 4], times[death] + 10)
            copies[topic] = copy_of(logs[topic], until)
        plan = plan_for(copies, lab.folder)
        assert not [line for line in plan if line[0] in ("shortfall", "doubt")]
        for job in JOBS:
            stands = max([0] + [int(line[2]) for line in plan if line[:2] == ["offset", job]])
            for topic in ["debits", "credits"]:
                assert committed(topic, copies[topic], plan, job) == stands, (job, topic, plan)
                torn_without_a_plan += committed(topic, copies[topic], [], job) != stands
    assert torn_without_a_plan
