"""The drill's applications, and what they have been told."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable

from drill.stage import ACCOUNTS, ORDERS, PARTITIONS, TOPICS, USERS, Topic, heal, is_whole
from harness.clients import CONSUMER_DEFAULTS, KeyValue, Producer, Record, Settings
from harness.kafka import Kafka
from harness.reads import ABORTED, UNCOMMITTED, Partition, Survey
from harness.traffic import Application
from harness.waiting import TIMEOUT_SECONDS, wait_for

EAGER = "eager"  # A group with a member, which keeps up with ORDERS.
LAGGING = "lagging"  # One that reads a few records of every topic now and then.
IDLE = "idle"  # One that has read a little of ORDERS before the first round, and nothing since.
GROUPS = (EAGER, LAGGING, IDLE)

_KEYS = 30
_PATIENT = {"max.block.ms": str(TIMEOUT_SECONDS * 1000)}
_PLAIN = {"enable.idempotence": "false", "acks": "all"}


class Ledger:
    """Records of ORDERS. What a rehearsal writes or reads does not count."""

    def __init__(self) -> None:
        self.acknowledged: set[Record] = set()
        self.mirrored: set[Record] = set()  # Those that no disaster may lose any more.
        self.transactions: list[set[Record]] = []  # The committed ones.
        self.read_by: defaultdict[str, set[Record]] = defaultdict(set)


class Transaction:
    """One that has written, and is still open. Whether it will commit is fixed in advance."""

    def __init__(self, producer: Producer, commits: bool) -> None:
        self.producer = producer
        self.commits = commits
        self.orders: list[Record] = []


class Load:
    """Every value is unique. Those of a transaction that will be aborted say so."""

    def __init__(self, chance: random.Random) -> None:
        self.ledger = Ledger()
        self._chance = chance
        self._numbers = itertools.count()
        self._background: list[Application] = []

    def run_on(self, cluster: Kafka) -> None:
        """Starts two writers of ORDERS and the EAGER group, which go on until rest()."""

        def start(kind: str, settings: Settings) -> Application:
            work = {"topic": ORDERS.name, "partitions": ORDERS.size, "prefix": self._name("steady")}
            return Application(cluster, kind, settings, **work)

        member = {"group.id": EAGER, "session.timeout.ms": "6000", "heartbeat.interval.ms": "1000"}
        self._background = [
            start("writer", _PATIENT),
            start("writer", _transactional("steady")),
            start("reader", CONSUMER_DEFAULTS | member),
        ]

    def rest(self) -> None:
        *writers, reader = self._background
        for application in self._background:
            application.finish()
            application.close()
        for writer in writers:
            self.ledger.acknowledged.update(writer.records)
        self.ledger.read_by[EAGER].update(reader.records)

    def fill(self, cluster: Kafka) -> None:
        """Gives every key a value, and the groups without members an offset."""
        with cluster.producer() as producer:
            for topic, partition in _partitions(t for t in TOPICS if t.compacted):
                records = [(f"k{key}", self._name("first")) for key in range(_KEYS)]
                producer.send_keyed(topic.name, records, partition.partition)
        self.burst(cluster)
        self._read_on(cluster, IDLE, ORDERS.partitions, 2, self.ledger)

    def burst(self, cluster: Kafka, rehearsal: bool = False) -> None:
        """Plain, idempotent and transactional writes to every topic. LAGGING then reads on."""
        ledger = Ledger() if rehearsal else self.ledger
        for kind, settings in (("plain", _PLAIN), ("idempotent", {})):
            with cluster.producer(_PATIENT | settings) as producer:
                ledger.acknowledged.update(self._write(cluster, producer, kind))
        with cluster.producer(_transactional("burst")) as producer:
            for _ in range(2):
                self._end(self._begin(cluster, producer), ledger)
        self._read_on(cluster, LAGGING, PARTITIONS, self._chance.randint(1, 40), ledger)

    def open_transaction(self, cluster: Kafka) -> Transaction:
        """The cluster's cleaner cannot pass it until it has ended."""
        return self._begin(cluster, cluster.producer(_transactional(self._name("lingering"))))

    def end_transaction(self, transaction: Transaction) -> None:
        with transaction.producer:
            self._end(transaction, self.ledger)

    def outlast_cleaner(self, cluster: Kafka) -> None:
        """Writes until the cleaner has passed all that ACCOUNTS and USERS hold now, and the
        tombstones of USERS have expired."""
        heal(cluster)
        marks: dict[Partition, int] = {}
        survey = Survey(cluster, [*USERS.partitions, *ACCOUNTS.partitions])
        with cluster.producer(_PATIENT) as producer:
            for topic, partition in _partitions([USERS, ACCOUNTS]):
                mark = ("mark", None) if topic is USERS else ("churn", "mark")
                [marks[partition]] = producer.send_keyed(topic.name, [mark], partition.partition)

            def churn() -> bool:
                for topic, index in marks:
                    producer.send_keyed(topic, [("churn", self._name("churn"))], index)
                reading = survey.read(UNCOMMITTED)
                return all(r.offset != marks[p] for p in marks for r in reading[p])

            wait_for(churn, "the cleaner")

    @staticmethod
    def _read_on(
        cluster: Kafka, group: str, partitions: list[Partition], count: int, ledger: Ledger
    ) -> None:
        reading = Survey(cluster, partitions).consume(group, count)
        ledger.read_by[group].update(r for p in ORDERS.partitions for r in reading[p])

    def _begin(self, cluster: Kafka, producer: Producer) -> Transaction:
        transaction = Transaction(producer, commits=self._chance.random() < 0.6)
        producer.begin()
        kind = "committed" if transaction.commits else ABORTED
        transaction.orders = self._write(cluster, producer, kind)
        return transaction

    def _end(self, transaction: Transaction, ledger: Ledger) -> None:
        if transaction.commits:
            transaction.producer.commit()
            ledger.acknowledged.update(transaction.orders)
            ledger.transactions.append(set(transaction.orders))
        else:
            transaction.producer.abort()

    def _write(self, cluster: Kafka, producer: Producer, kind: str) -> list[Record]:
        """A batch for each partition. Returns the records of ORDERS."""
        # Kafka's own replica keeps a key if it sleeps until the tombstone has expired. A cluster
        # whose replicas disagree is no measure for its copy.
        topics = [topic for topic in TOPICS if is_whole(cluster) or not topic.compacted]
        orders = []
        for topic, partition in _partitions(topics):
            records = [self._record(topic, kind) for _ in range(self._chance.randint(1, 3))]
            offsets = producer.send_keyed(topic.name, records, partition.partition)
            if topic is ORDERS:
                placed = zip(offsets, records, strict=True)
                orders += [Record(partition.partition, at, *record) for at, record in placed]
        return orders

    def _record(self, topic: Topic, kind: str) -> KeyValue:
        if not topic.compacted:
            return None, self._name(kind)
        deletes = self._chance.random() < 0.25
        return f"k{self._chance.randrange(_KEYS)}", None if deletes else self._name(kind)

    def _name(self, kind: str) -> str:
        return f"{kind}-{next(self._numbers)}"


def _transactional(id: str) -> Settings:
    return _PATIENT | {"transactional.id": id, "transaction.timeout.ms": "900000"}


def _partitions(topics: Iterable[Topic]) -> list[tuple[Topic, Partition]]:
    return [(topic, partition) for topic in topics for partition in topic.partitions]
