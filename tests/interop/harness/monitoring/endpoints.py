"""The pages of metrics that brokers serve."""

import re
import urllib.request

from harness.kafka import Kafka
from harness.process import LOOPBACK, ROOT, free_port, output_of

EXPORTER_RULES = ROOT / "docs" / "jmx-exporter.yml"
# The exporter was rewritten between these two.
EXPORTER_RELEASES = ("0.20.0", "1.0.1")


def get(port: int, path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{LOOPBACK}:{port}{path}") as response:
        return str(response.read().decode())


def scrape(port: int) -> str:
    return get(port, "/metrics")


def names_in(text: str) -> set[str]:
    return set(re.findall(r"\bkmirror_\w+", text))


def add_exporter(kafka: Kafka, release: str = EXPORTER_RELEASES[-1]) -> int:
    """Gives broker 1 the JMX exporter from its next start, as the manual does. Returns its port."""
    jar = output_of([ROOT / "tools" / "fetch-jmx-exporter", release]).strip()
    port, server = free_port(), kafka.nodes[1].server
    agent = f"-javaagent:{jar}={LOOPBACK}:{port}:{EXPORTER_RULES}"
    server.command = ["env", f"KAFKA_OPTS={agent}", *server.command]
    return port
