"""Topics that between them hold every kind of batch, and the checks of a copy of them."""

from itertools import pairwise

from harness.broker import Broker
from harness.clients import Producer, kcat_write, numbered, values
from harness.kafka import Kafka
from harness.lab import Lab
from harness.log_files import CODECS, segments
from harness.mirror import Mirror
from harness.waiting import wait_for, wait_until_equal


class Workload:
    """Three topics whose names begin with `prefix`. The last transaction stays open."""

    def __init__(self, lab: Lab, source: Kafka, prefix: str) -> None:
        self._lab = lab
        self._source = source
        self._size = len(source.nodes)
        self.pattern = f"{prefix}-.*"
        self.codecs = f"{prefix}-codecs"
        self.compacted = f"{prefix}-compacted"
        self.transactions = f"{prefix}-transactions"
        self.topics = [self.codecs, self.compacted, self.transactions]
        self.committed = numbered("committed", 20) + numbered("behind-open", 5)

        source.create_topic(self.codecs, 3, replicas=self._size)
        self.write_each_codec()
        self._write_compacted()
        self._write_transactions()

    def write_each_codec(self) -> None:
        for codec in CODECS:
            with self._source.producer({"compression.type": codec}) as producer:
                for partition in range(3):
                    producer.send(self.codecs, numbered(f"java-{codec}", 200), partition)
            # librdkafka frames snappy in another way than Java does.
            records = numbered(f"kcat-{codec}", 200)
            kcat_write(self._source.address, self.codecs, records, "-p", "0", "-z", codec)
        assert {batch.codec for batch in self._source.batches(self.codecs)} == set(CODECS)

    def check_copy(self, mirror: Mirror) -> None:
        """The same bytes and topic ids, in files that kafka-dump-log accepts. Stops our broker."""
        assert isinstance(mirror.destination, Broker)
        mirror.wait_until_identical(*self.topics)
        for topic in self.topics:
            if self._source.version != "2.1.1":  # It has no topic ids.
                assert mirror.destination.topic_id(topic) == self._source.topic_id(topic)
        mirror.destination.stop()  # That completes the indexes.
        for topic in self.topics:
            for partition in self._source.metadata().topics[topic]:
                check_with_dump_log(mirror.destination, topic, partition)
        assert any(file.stat().st_size for file in mirror.destination.data.glob("*/*.index"))

    def _write_compacted(self) -> None:
        # One replica, since each would be compacted in its own way. Every write rolls a segment.
        configs = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"}
        self._source.create_topic(self.compacted, assignment=[[self._size]], configs=configs)
        with self._source.producer() as producer:
            for age, keys in enumerate(["abcd", "ef", "efg", "bc"]):
                producer.send_keyed(self.compacted, [(key, f"{key}{age}") for key in keys])
            last = self._roll(producer)
        survivors = ["a0", "d0", "e2", "f2", "g2", "b3", "c3", *last]
        wait_until_equal(lambda: values(self._source.read(self.compacted)), survivors)
        batches = self._source.batches(self.compacted)
        assert any(after.offset > before.last_offset + 1 for before, after in pairwise(batches))

    def _roll(self, producer: Producer) -> list[str]:
        """Writes new keys until one begins a segment, since the last segment is never cleaned."""
        folder = self._source.partition_folder(self.compacted)
        written: list[str] = []
        while True:
            written.append(key := f"last-{len(written)}")
            [offset] = producer.send_keyed(self.compacted, [(key, key)])
            if int(segments(folder)[-1].stem) == offset:
                return written

    def _write_transactions(self) -> None:
        topic = self.transactions
        self._source.create_topic(topic, replicas=self._size)
        first, second = (self._transactional_producer(f"{topic}-{n}") for n in (1, 2))
        first.begin()
        second.begin()
        first.send(topic, numbered("committed", 20))
        second.send(topic, numbered("aborted", 20))
        first.commit()
        second.abort()
        second.begin()
        second.send(topic, numbered("open", 20))
        first.begin()
        first.send(topic, numbered("behind-open", 5))
        first.commit()

        def markers() -> list[str]:
            return sorted(filter(None, (b.control_type for b in self._source.batches(topic))))

        wait_for(lambda: markers() == ["ABORT", "COMMIT", "COMMIT"], "the transactions' markers")

    def _transactional_producer(self, name: str) -> Producer:
        settings = {"transactional.id": name, "transaction.timeout.ms": "900000"}
        return self._lab.enter_context(self._source.producer(settings))


def check_with_dump_log(broker: Broker, topic: str, partition: int = 0) -> None:
    folder = broker.partition_folder(topic, partition)
    files = [*segments(folder), *folder.glob("*.index"), *folder.glob("*.timeindex")]
    dump = broker.driver.tool(
        "org.apache.kafka.tools.DumpLogSegments", "--files", ",".join(map(str, files))
    )
    assert dump.err == ""
    assert "invalid bytes" not in dump.out
    assert dump.out.count("isvalid: true") == len(broker.batches(topic, partition))
