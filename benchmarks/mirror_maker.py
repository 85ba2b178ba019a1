"""MirrorMaker 2 and the broker that it writes to."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection

import machine
from harness.clients import Settings
from harness.java import Jvm, java_command
from harness.kafka import write_properties
from harness.lab import Lab
from harness.process import LOOPBACK, Server, free_port
from harness.waiting import TIMEOUT_SECONDS
from stock_kafka import STOCK_JVM, StockKafka

RELEASE = "4.2.0"

# What connect-mirror-maker.sh gives it.
_JVM = Jvm(heap=("-Xms256M", "-Xmx2G"), tuning=STOCK_JVM.tuning)
# It is warm once the compilers of both JVMs together take this little of a core, for one step.
_WARM_JIT_CORES = 0.1
_WARM_UP_STEP_SECONDS = 5
_WARM_UP_STEPS_MAX = 20
_BYTES = "org.apache.kafka.connect.converters.ByteArrayConverter"
_CONNECTOR = {
    "connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector",
    "tasks.max": "2",
    "target.cluster.alias": "destination",
    "replication.factor": "1",
    "offset-syncs.topic.location": "target",
    "offset-syncs.topic.replication.factor": "1",
    "sync.topic.acls.enabled": "false",
    # By default it would write small batches, uncompressed.
    "producer.override.compression.type": "lz4",
    "producer.override.batch.size": "262144",
    "producer.override.linger.ms": "20",
}


class MirrorMaker:
    """It runs in a Connect worker, so that one warm JVM can make any number of copies."""

    def __init__(self, lab: Lab) -> None:
        self.destination = StockKafka(lab, "mirror-maker")
        self.destination.start()
        self._port = free_port()
        folder = self.destination.folder
        settings = {
            "bootstrap.servers": self.destination.address,
            "listeners": f"http://{LOOPBACK}:{self._port}",
            "offset.storage.file.filename": str(folder / "offsets"),
            "plugin.discovery": "service_load",
            **{f"{part}.converter": _BYTES for part in ("key", "value", "header")},
        }
        file = write_properties(folder / "worker.properties", settings)
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        worker = Server(java_command(RELEASE, main, file, jvm=_JVM), folder / "worker.out")
        lab.callback(worker.kill)
        worker.start()
        worker.wait_until(lambda: "Kafka Connect started" in worker.output())
        self.servers = [worker, self.destination.nodes[1].server]

    def warm_up(self, routes: Sequence[Settings], topic: str) -> None:
        names = {f"warm-up{number}": route for number, route in enumerate(routes)}
        for name, route in names.items():
            self.start(name, route, topic, {})
        for _ in range(_WARM_UP_STEPS_MAX):
            before = machine.jit_seconds(self.servers)
            time.sleep(_WARM_UP_STEP_SECONDS)
            compiling = machine.jit_seconds(self.servers) - before
            if compiling < _WARM_JIT_CORES * _WARM_UP_STEP_SECONDS:
                break
        for name in names:
            self.stop(name)
            self.destination.delete_topic(f"{name}.{topic}")

    def start(self, name: str, route: Settings, topic: str, settings: Settings) -> None:
        """Copies `topic` from the brokers that `route` reaches to the topic NAME.TOPIC."""
        config = {
            **_CONNECTOR,
            "source.cluster.alias": name,
            **{f"source.cluster.{key}": value for key, value in route.items()},
            "target.cluster.bootstrap.servers": self.destination.address,
            "topics": topic,
            **settings,
        }
        self._call("POST", "/connectors", json.dumps({"name": name, "config": config}))

    def stop(self, name: str) -> None:
        self._call("DELETE", f"/connectors/{name}")

    def _call(self, method: str, path: str, body: str | None = None) -> None:
        with closing(HTTPConnection(LOOPBACK, self._port, TIMEOUT_SECONDS)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status >= 300:
                raise RuntimeError(f"{method} {path} gave {response.status}: {response.read()!r}")
