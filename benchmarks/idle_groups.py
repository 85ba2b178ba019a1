"""The CPU that syncing idle groups at the default interval adds, on the source and on the copy."""

import argparse
import re
import statistics
import time

from harness.clients import Settings, numbered
from harness.group_commits import Committer
from harness.java import NEWEST
from harness.lab import Lab
from harness.mirror import Mirror
from harness.process import Server
from harness.waiting import wait_for
from machine import cpu_seconds, description, jit_seconds
from standalone import positive, temporary_lab
from stock_kafka import StockKafka

TOPIC = "idle"
GROUPS = 1000
PARTITIONS = 10
DEFAULT = "default"
SLOW = "60000 ms"
ARMS: dict[str, Settings] = {DEFAULT: {}, SLOW: {"sync.interval.ms": "60000"}}
# Kafka's default, since each group is looked up in its own partition.
_COORDINATORS = {"offsets.topic.num.partitions": "50"}
# An alter has the mirror connect and sync anew.
_SETTLE_SECONDS = 8
_DEFAULT_INTERVAL_MS = 4000

ROWS = ("Source", "Source, without compiling", "Destination", "Destination, without compiling")

Shares = list[float]  # Of a core, for each of ROWS.


def set_up(lab: Lab, version: str) -> tuple[Mirror, list[Server]]:
    source = StockKafka(lab, "source", version=version, settings=_COORDINATORS)
    copy = StockKafka(lab, "plugin", settings=_COORDINATORS, plugin=True)
    source.start()
    copy.start()
    source.create_topic(TOPIC, PARTITIONS)
    for partition in range(PARTITIONS):
        source.write(TOPIC, ["record"], partition)
    groups = numbered("idle", GROUPS)
    source.commit_offsets(TOPIC, {groups[0]: 1})  # Has Kafka create the offsets topic.
    with Committer(source.address) as committer:
        for group in groups:
            committer.commit(group, TOPIC, dict.fromkeys(range(PARTITIONS), 1))
    mirror = lab.mirror(source, copy, TOPIC)
    for partition in range(PARTITIONS):
        mirror.wait_for_groups(TOPIC, groups[::100], partition)
    return mirror, [source.nodes[1].server, copy.nodes[1].server]


def alter(mirror: Mirror, settings: Settings) -> None:
    mirror.run("--alter", "--mirror-config", mirror.config_file(settings))


def syncs_every_group(mirror: Mirror, settings: Settings) -> bool:
    """And as often as it should, or it would seem cheap."""
    status = mirror.status(TOPIC)
    interval_ms = int(settings.get("sync.interval.ms", _DEFAULT_INTERVAL_MS))
    return bool(status["groupCount"] == GROUPS and 0 <= status["offsetsAgeMs"] < 2 * interval_ms)


def watch(mirror: Mirror, servers: list[Server], settings: Settings, seconds: int) -> Shares:
    def sample() -> list[float]:
        clocks = (read([server]) for server in servers for read in (cpu_seconds, jit_seconds))
        return [time.monotonic(), *clocks]

    alter(mirror, settings)
    wait_for(lambda: syncs_every_group(mirror, settings), "a sync of every group")
    time.sleep(_SETTLE_SECONDS)
    before = sample()
    time.sleep(seconds)
    elapsed, *used = (b - a for a, b in zip(before, sample(), strict=True))
    if not syncs_every_group(mirror, settings):
        raise RuntimeError(f"the sync has failed:\n{mirror.run('--describe')}")
    # A compiler thread that ends takes its time out of the compilers' sum.
    sides = zip(used[::2], used[1::2], strict=True)
    return [each / elapsed for cpu, jit in sides for each in (cpu, cpu - max(jit, 0))]


def report(rounds: list[dict[str, Shares]]) -> None:
    print(f"\n| % of a core | At {SLOW} | At the default | Added |\n|---|---|---|---|")
    for index, who in enumerate(ROWS):
        slow, default = ([100 * each[arm][index] for each in rounds] for arm in (SLOW, DEFAULT))
        added = [b - a for a, b in zip(slow, default, strict=True)]
        medians = " | ".join(f"{statistics.median(row):.2f}" for row in (slow, default, added))
        print(f"| {who} | {medians} ({min(added):.2f} to {max(added):.2f}) |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench idle-groups", description=__doc__)
    parser.add_argument("--source-version", default=NEWEST, help=f"of Kafka (default {NEWEST})")
    parser.add_argument("--rounds", type=positive, default=3, help="of both intervals (default 3)")
    parser.add_argument("--seconds", type=positive, default=60, help="of each watch (default 60)")
    parser.add_argument("--warm-up", type=positive, default=90, help="in seconds (default 90)")
    arguments = parser.parse_args()
    if not re.fullmatch(r"\d+\.\d+\.\d+", arguments.source_version):
        parser.error("--source-version must be a release of Kafka, such as 3.9.1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(f"A source of Kafka {arguments.source_version}, on {description()}", flush=True)
    with temporary_lab() as lab:
        mirror, servers = set_up(lab, arguments.source_version)
        alter(mirror, {"sync.interval.ms": "100"})
        time.sleep(arguments.warm_up)
        watch(mirror, servers, ARMS[DEFAULT], arguments.seconds)  # For the compilers to finish.
        rounds: list[dict[str, Shares]] = []
        for number in range(arguments.rounds):
            order = sorted(ARMS, reverse=number % 2 == 1)
            rounds.append({a: watch(mirror, servers, ARMS[a], arguments.seconds) for a in order})
            print(f"Round {number + 1} of {arguments.rounds} is done", flush=True)
        report(rounds)


if __name__ == "__main__":
    main()
