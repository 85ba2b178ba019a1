"""Every block of the README, as it is written there."""

import re
import shlex

from harness.clients import kcat_read, kcat_write, numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.manual import README, Reader, is_excerpt
from harness.process import LOOPBACK, PROGRAMS, ROOT, free_port, output_of, run
from harness.waiting import wait_for

RECORDS = numbered("order", 100)


def check_the_two_commands(reader: Reader) -> None:
    demo, test = reader.take("kmirror", "sh").splitlines()
    # A test cannot run all the tests. The script that runs this one runs them too.
    assert test.split("#")[0].split() == ["./dev", "test"]
    assert "step test" in (ROOT / ".ci" / "run").read_text().splitlines()

    def steady(text: str) -> list[str]:
        """Ports vary from run to run, and so do the sizes of compressed timestamps."""
        return re.sub(r":\d+|\d+ of \d+ bytes", "", text).splitlines()

    printed = iter(steady(reader.type(demo)))
    for line in steady(reader.take("The demo", "text")):
        assert line in printed, "the drill does not print this line, or not in this order"


def check_the_single_node_broker(reader: Reader, standby: str, topic: str) -> None:
    with reader.running("Mirror your own") as output:
        wait_for(lambda: "is ready on" in output.read_text(), "the broker")
        assert re.search(r"a-to-b +\S+ +0 ", reader.run("Mirror your own")), "no row of --describe"
        kcat_write(standby, topic, ["written to the copy"], "-p", "0")
        copy = kcat_read(standby, "-C", "-t", topic, "-p", "0")
    assert values(copy) == [*RECORDS, "written to the copy"]


def check_the_authors_commands(reader: Reader, topic: str) -> None:
    example, contracts = reader.take("Embed it", "sh").splitlines()
    assert f"{topic}-0 offsets 0-" in reader.type(example)
    # `./dev test` runs these checks, which take minutes to build.
    program, verb, target = contracts.split("#")[0].split()
    assert (program, verb) == ("bazel", "test")
    assert f'"{target}"' in (ROOT / "tests" / "examples" / "BUILD.bazel").read_text()


def check_an_embedded_host(program: str, kafka: Kafka, topic: str) -> None:
    printed = output_of([PROGRAMS / program, kafka.address, topic]).splitlines()
    for partition in (0, 1):
        name = f"{topic}-{partition}"
        *copy, reset = (line for line in printed if line.startswith(f"{name} "))
        assert copy == [
            f"{name} offsets {batch.offset}-{batch.last_offset} epoch {batch.epoch} "
            f"crc {int.from_bytes(batch.data[17:21])}"
            for batch in kafka.batches(topic, partition)
        ]
        assert reset.endswith("MIRROR_PID_RESET")
    missing = run([PROGRAMS / program, kafka.address, f"no-{topic}"])
    assert (missing.returncode, missing.stdout) == (1, "")


def test_readme(lab: Lab, kafka: Kafka, topic: str) -> None:
    kafka.create_topic(topic, 2)
    kafka.write(topic, RECORDS)
    for codec in ("lz4", "zstd"):
        kafka.write(topic, RECORDS, 1, {"compression.type": codec})
    (lab.folder / "out").mkdir()
    (lab.folder / "out" / "bin").symlink_to(PROGRAMS)
    standby = f"{LOOPBACK}:{free_port()}"
    ours = {
        "./dev": shlex.quote(f"{ROOT}/dev"),
        "bazel run": f"env --chdir={shlex.quote(str(ROOT))} bazel run",
        "127.0.0.1:19092": standby,
        "localhost:9092": kafka.address,
        "orders": topic,
    }
    with Reader(README.blocks, lab.folder, ours) as reader:
        check_the_two_commands(reader)
        check_the_single_node_broker(reader, standby, topic)
        check_the_authors_commands(reader, topic)
        assert is_excerpt(reader.take("Embed it", "cpp"), ROOT / "examples" / "embed" / "broker.h")
        for program in ("kmirror-embed", "kmirror-c-host"):
            check_an_embedded_host(program, kafka, topic)
