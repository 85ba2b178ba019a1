"""A class-data sharing archive of the newest Kafka, which makes each start of it cheaper."""

import fcntl
from pathlib import Path

from harness.java import NEWEST, class_archive, java_command
from harness.kafka import AUTHORIZER
from harness.lab import Lab
from harness.process import output_of


def prepare_class_archive(lab: Lab) -> None:
    """Archives the classes that one node loads for a little work, unless that has been done."""
    archive = class_archive(NEWEST)
    with archive.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            _write_archive(lab, archive)


def _write_archive(lab: Lab, archive: Path) -> None:
    classes = lab.folder / "classes.list"
    kafka = lab.kafka(settings=AUTHORIZER, start=False)
    java, *arguments = kafka.nodes[1].server.command
    kafka.nodes[1].server.command = [java, f"-XX:DumpLoadedClassList={classes}", *arguments]
    kafka.start()
    kafka.create_topic("topic")
    with kafka.producer({"transactional.id": "producer"}) as producer:
        producer.begin()
        producer.send("topic", ["record"])
        producer.commit()
    with kafka.consumer({"group.id": "group"}) as consumer:
        consumer.subscribe("topic")
        consumer.read(1)
        consumer.commit()
    kafka.nodes[1].server.stop()

    # Another run of the tests may be about to use the archive, so it appears whole.
    partial = archive.with_suffix(".partial")
    files = [f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={partial}"]
    output_of(java_command(NEWEST, "-Xshare:dump", *files))
    partial.rename(archive)
