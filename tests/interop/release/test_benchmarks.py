"""The benchmarks count a copy only once it is checked, so their checks must be able to fail."""

from pathlib import Path

import pytest

from backlog import Backlog, first_segments
from copies import ByteCopy, RecordCopy, WrongCopyError
from harness import wire
from harness.kafka import Kafka
from harness.log_files import Batch

ORIGINAL = bytes(range(256)) * 2048


def byte_copy(folder: Path, content: bytes) -> ByteCopy:
    (folder / "original").write_bytes(ORIGINAL)
    (folder / "copy").write_bytes(content)
    return ByteCopy([folder / "original"] * 2, [folder / "not-begun", folder / "copy"])


@pytest.mark.parametrize("size", [300_000, len(ORIGINAL)])
def test_bytes_count_as_far_as_they_go(tmp_path: Path, size: int) -> None:
    copy = byte_copy(tmp_path, ORIGINAL[:size])
    assert copy.progress() == size
    copy.check()


@pytest.mark.parametrize(
    "content",
    [ORIGINAL[:-1] + b"x", ORIGINAL + b"x", bytes(1000)],
    ids=["changed", "longer", "preallocated"],
)
def test_other_bytes_are_refused(tmp_path: Path, content: bytes) -> None:
    with pytest.raises(WrongCopyError):
        byte_copy(tmp_path, content).check()


@pytest.mark.long
def test_a_copy_in_other_batches_is_judged_by_its_records(kafka: Kafka) -> None:
    sample = Batch.of(["a", "b"])
    kafka.create_topic("bench-source")
    wire.produce(kafka.address, "bench-source", 0, sample)
    logs = first_segments(kafka.nodes[1].data, "bench-source", 1)
    size = len(sample.data)
    backlog = Backlog("bench-source", logs, 9 * size, sample_records=2, sample_size=size)

    kafka.create_topic("bench-copy")
    copy = RecordCopy(backlog, kafka, kafka, "bench-copy")
    for _ in range(2):
        wire.produce(kafka.address, "bench-copy", 0, sample)
    assert copy.progress() == 2 * size
    copy.check()

    wire.produce(kafka.address, "bench-copy", 0, Batch.of(["b", "a"]))
    assert copy.progress() == 3 * size
    with pytest.raises(WrongCopyError):
        copy.check()
