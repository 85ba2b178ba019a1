"""Apache Kafka as it comes. The tests' Kafka is cut down, which would not be fair to it here."""

from far_network import FAR_HOST, NEAR_HOST
from harness.clients import Settings
from harness.java import NEWEST, Jvm
from harness.kafka import Kafka
from harness.lab import Lab
from harness.process import free_port
from harness.waiting import wait_for

# What Kafka's own scripts give a broker.
STOCK_JVM = Jvm(
    heap=("-Xms1G", "-Xmx1G"),
    tuning=(
        "-XX:+UseG1GC",
        "-XX:MaxGCPauseMillis=20",
        "-XX:InitiatingHeapOccupancyPercent=35",
        "-XX:+ExplicitGCInvokesConcurrent",
        "-XX:MaxInlineLevel=15",
    ),
)

# The listeners at the other end of the long link, and with TLS.
FAR, FAR_TLS, TLS = "FAR", "FAR_TLS", "TLS"

# The harness shortens this for tests.
DEFAULT_SYNC_INTERVAL = {"mirror.metadata.refresh.interval.ms": "60000"}

# None of these is on the path of a fetch or an append.
_SETTINGS = {
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    # A deleted copy must be gone before the next round.
    "log.initial.task.delay.ms": "200",
    "log.segment.delete.delay.ms": "200",
}


class StockKafka(Kafka):
    """Not yet started. It ends with the lab."""

    _JVM = STOCK_JVM
    _SETTINGS = _SETTINGS

    def __init__(
        self,
        lab: Lab,
        name: str,
        *,
        version: str = NEWEST,
        size: int = 1,
        settings: Settings = {},
        listeners: Settings = {},
        plugin: bool = False,
    ) -> None:
        super().__init__(
            lab.driver,
            lab.folder / name,
            version,
            size=size,
            settings={**DEFAULT_SYNC_INTERVAL, **settings} if plugin else settings,
            listeners=listeners,
            plugin=plugin,
        )
        lab.callback(self.kill)

    def delete_topic(self, topic: str) -> None:
        self.admin("delete_topic", topic=topic)
        self.wait_until_gone(topic, 1)

    def wait_until_gone(self, topic: str, broker: int) -> None:
        data = self.nodes[broker].data
        wait_for(lambda: not any(data.glob(f"{topic}-*")), f"the files of {topic} to be deleted")

    def _listener_addresses(self, name: str) -> tuple[str, str]:
        if name not in (FAR, FAR_TLS):
            return super()._listener_addresses(name)
        port = free_port()
        return f"{NEAR_HOST}:{port}", f"{FAR_HOST}:{port}"
