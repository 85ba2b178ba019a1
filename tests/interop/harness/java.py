"""Apache Kafka's jars, and the JVM that runs its clients and tools for us (see ../driver)."""

import functools
import itertools
import json
import select
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.process import ROOT, Command, output_of, tied_to_us
from harness.waiting import TIMEOUT_SECONDS

NEWEST = "4.4.0"

# These JVMs live for seconds, so starting fast matters and peak speed does not.
_JVM_FLAGS = [
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
]


@functools.cache
def kafka_home(version: str) -> Path:
    """The folder that holds this release's libs/, fetched if need be."""
    folder = subprocess.check_output([ROOT / "tools" / "fetch-kafka", version], text=True)
    return Path(folder.strip())


def java_command(version: str, *arguments: str | Path, classes: Path | None = None) -> Command:
    path = f"{kafka_home(version)}/libs/*" + (f":{classes}" if classes else "")
    return ["java", *_JVM_FLAGS, "-cp", path, *arguments]


class JavaError(Exception):
    """What a client threw, as its class name and message."""


@dataclass(frozen=True)
class ToolResult:
    status: int
    out: str
    err: str


class Driver:
    def __init__(self, folder: Path) -> None:
        sources = sorted((ROOT / "tests" / "interop" / "driver").glob("*.java"))
        options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", f"{kafka_home(NEWEST)}/libs/*"]
        output_of(["javac", *options, "-d", folder, *sources])
        log = f"-Dorg.slf4j.simpleLogger.logFile={folder}/clients.out"
        self._process = subprocess.Popen(
            tied_to_us(java_command(NEWEST, log, "Driver", classes=folder)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        self.client_ids = itertools.count()

    def call(self, action: str, **arguments: object) -> Any:
        commands, answers = self._process.stdin, self._process.stdout
        assert commands
        assert answers
        print(json.dumps({"action": action, **arguments}), file=commands, flush=True)
        if not select.select([answers], [], [], 4 * TIMEOUT_SECONDS)[0]:
            self.close()
            raise TimeoutError(f"the Java driver hung in {action}")
        answer = json.loads(answers.readline())
        if "error" in answer:
            raise JavaError(answer["error"])
        return answer["result"]

    def tool(self, main: str, *arguments: str | Path) -> ToolResult:
        """Runs one of the newest release's tools, which must succeed."""
        result = ToolResult(**self.call("tool", main=main, arguments=[str(a) for a in arguments]))
        assert result.status == 0, f"{main} {arguments} failed:\n{result.out}{result.err}"
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
