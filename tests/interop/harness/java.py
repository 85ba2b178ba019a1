"""Apache Kafka's jars, and the JVM that runs its clients and tools for us (see ../driver)."""

import functools
import itertools
import json
import select
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.process import LOOPBACK, ROOT, Command, output_of, tied_to_us
from harness.waiting import TIMEOUT_SECONDS

NEWEST = "4.4.0"
OLDEST = "2.1.1"
PLUGIN_RELEASES = ("4.2.0", "4.3.2", NEWEST)

_COMMON_FLAGS = (
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
)


@dataclass(frozen=True)
class Jvm:
    heap: tuple[str, ...]
    tuning: tuple[str, ...]


# A test's JVMs live for seconds, so starting fast matters and peak speed does not.
QUICK_JVM = Jvm(
    heap=("-Xms128m", "-Xmx512m"),
    tuning=("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
)


@functools.cache
def kafka_home(version: str) -> Path:
    """The folder that holds this release's libs/, fetched if need be."""
    folder = subprocess.check_output([ROOT / "tools" / "fetch-kafka", version], text=True)
    return Path(folder.strip())


def class_archive(version: str) -> Path:
    """Where class_archive.py keeps a release's classes. Only the same JVM and jars can use them."""
    home = kafka_home(version)
    inputs = [Path(shutil.which("java") or "java"), home / "libs"]
    return home / f"classes-{'-'.join(str(int(file.stat().st_mtime)) for file in inputs)}.jsa"


def _jvm_flags(version: str, jvm: Jvm) -> list[str]:
    archive = class_archive(version)
    sharing = [f"-XX:SharedArchiveFile={archive}"] if archive.exists() else []
    return [*jvm.tuning, *_COMMON_FLAGS, *sharing]


def java_command(
    version: str, *arguments: str | Path, classes: Path | None = None, jvm: Jvm = QUICK_JVM
) -> Command:
    path = f"{kafka_home(version)}/libs/*" + (f":{classes}" if classes else "")
    return ["java", *jvm.heap, *_jvm_flags(version, jvm), "-cp", path, *arguments]


def compile_java(sources: list[Path], classes: Path) -> None:
    """Against the newest release."""
    options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", f"{kafka_home(NEWEST)}/libs/*"]
    output_of(["javac", *options, "-d", classes, *sources])


def plugin_command(version: str, properties: Path, jvm: Jvm, programs: Path) -> Command:
    """Starts a node of this release with the plug-in, as an operator would."""
    variables = {
        "KAFKA_HOME": kafka_home(version),
        "KAFKA_HEAP_OPTS": " ".join(jvm.heap),
        "KAFKA_JMX_OPTS": f"-Djava.rmi.server.hostname={LOOPBACK}",
        "KAFKA_JVM_PERFORMANCE_OPTS": " ".join(_jvm_flags(version, jvm)),
        "LOG_DIR": properties.parent,
    }
    assignments = [f"{name}={value}" for name, value in variables.items()]
    return ["env", *assignments, programs / "kmirror-kafka-start", properties]


class JavaError(Exception):
    """What a client threw, as its class name and message."""


@dataclass(frozen=True)
class ToolResult:
    status: int
    out: str
    err: str


class Driver:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        compile_java(sorted((ROOT / "tests" / "interop" / "driver").glob("*.java")), folder)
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
