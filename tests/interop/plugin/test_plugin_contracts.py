"""The LogStore, MetadataLog and SyncTarget contract suites, on the plug-in inside real Kafka.

plugin_contracts/ builds the plug-in's native library with the suites in place of the engine, and
runs a controller and two brokers in one JVM.
"""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from harness.clients import Settings
from harness.java import NEWEST, compile_java, java_command
from harness.kafka import AUTHORIZER, Quorum
from harness.lab import Lab
from harness.plugin.tiers import folder_tier
from harness.process import PROGRAMS, ROOT, tied_to_us

JAR = ROOT / "out/lib/kmirror-kafka.jar"
SOURCES = ROOT / "tests/interop/plugin_contracts"

SETTINGS = {
    **AUTHORIZER,
    # The suites' batches are years old, and a log that is nearly clean must be cleaned too.
    "log.retention.ms": "-1",
    "log.cleaner.min.cleanable.ratio": "0",
    # The cleaner runs only when a check asks, so that no run is under way at an election.
    "log.cleaner.enable": "false",
    # Each partition has a follower, and each broker coordinates groups.
    "min.insync.replicas": "2",
    "offsets.topic.num.partitions": "2",
    "offsets.topic.replication.factor": "2",
    "share.coordinator.state.topic.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "2",
    "transaction.state.log.replication.factor": "2",
    # The suites wait for hundreds of elections and writes, one after another.
    "broker.heartbeat.interval.ms": "100",
    "controller.quorum.append.linger.ms": "0",
    "replica.fetch.backoff.ms": "10",
    "replica.fetch.wait.max.ms": "50",
    # No broker is killed, so a short session would only fence one that is slow.
    "broker.session.timeout.ms": "60000",
}


def run_checks(lab: Lab, settings: Settings, pattern: str) -> dict[str, int]:
    """Gives how many of each suite have run."""
    kafka = lab.kafka(size=2, settings=settings, quorum=Quorum(dedicated=True), start=False)
    series = f"kafka-{NEWEST.rpartition('.')[0]}"
    with zipfile.ZipFile(JAR) as jar:
        jar.extractall(lab.folder, [name for name in jar.namelist() if name.startswith(series)])
    classes = lab.folder / series
    compile_java(sorted(SOURCES.glob("*.java")), classes)

    report = lab.folder / "report.json"
    command = java_command(
        NEWEST,
        f"-Dkmirror.library={PROGRAMS / 'libkmirror_contracts.so'}",
        f"-Dorg.slf4j.simpleLogger.logFile={lab.folder / 'kafka.out'}",
        # These would log every setting at each start, and each attempt to reach a stopped broker.
        "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.common.config=warn",
        "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.clients=error",
        "Contracts",
        *(node.properties for node in (*kafka.controllers.values(), *kafka.nodes.values())),
        classes=Path(f"{classes}:{JAR}"),
    )
    environment = {**os.environ, "GTEST_OUTPUT": f"json:{report}", "GTEST_FILTER": pattern}
    result = subprocess.run(tied_to_us(command), env=environment, check=False, timeout=1200)

    assert result.returncode == 0
    return {suite["name"]: suite["tests"] for suite in json.loads(report.read_text())["testsuites"]}


def test_the_plugin_keeps_the_contracts(lab: Lab) -> None:
    ran = set(run_checks(lab, SETTINGS, "*"))
    assert ran >= {f"PlugIn/{name}Contract" for name in ("LogStore", "MetadataLog", "SyncTarget")}


@pytest.mark.long
def test_it_keeps_those_of_a_remote_tier(lab: Lab) -> None:
    settings = {**SETTINGS, **folder_tier(lab, 2)}
    # A check may have a replica asleep, and rolls the segments itself.
    settings["rlmm.config.remote.log.metadata.topic.min.isr"] = "1"
    del settings["log.retention.check.interval.ms"]
    assert run_checks(lab, settings, "*Upload*:*ALowerLimit*")["PlugIn/LogStoreContract"] >= 3
