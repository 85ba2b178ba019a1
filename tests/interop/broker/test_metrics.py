"""The single-node broker's metrics, and the alert rules of the manual, as Prometheus reads them."""

import socket
from contextlib import suppress
from pathlib import Path

from harness.clients import numbered
from harness.kafka import Kafka
from harness.lab import Lab
from harness.mirror import cli
from harness.monitoring.endpoints import names_in, scrape
from harness.monitoring.prometheus import ALERTS, promtool
from harness.process import LOOPBACK, ROOT, free_port, output_of
from harness.waiting import eventually

ALWAYS, WHERE_THEY_APPLY = (ROOT / "docs" / "metrics.md").read_text().split("## Switchover")


def values(page: str) -> dict[str, float]:
    lines = (line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, value in lines}


def test_promtool_accepts_the_endpoint_which_tells_the_truth(
    lab: Lab, kafka: Kafka, topic: str
) -> None:
    port = free_port()
    broker = lab.broker(settings={"metrics.listen": f"{LOOPBACK}:{port}"})
    kafka.create_topic(topic)
    kafka.write(topic, numbered("record", 100))
    link = lab.link(kafka)
    mirror = lab.mirror(kafka, broker, topic, through=link)
    mirror.wait_until_identical(topic)
    of_mirror = f'mirror="{mirror.name}"'
    lag = f'kmirror_lag_offsets{{{of_mirror},topic="{topic}"}}'

    def healthy() -> str:
        page = scrape(port)
        assert names_in(page) == names_in(ALWAYS)
        assert values(page)[lag] == 0
        return page

    page = eventually(healthy)
    promtool("check", "metrics", stdin=page)
    assert names_in(ALERTS.read_text()) <= names_in(page) | names_in(WHERE_THEY_APPLY)
    assert values(page)['kmirror_partitions{state="MIRRORING"}'] == 1
    size = sum(len(batch.data) for batch in kafka.batches(topic))
    assert values(page)[f"kmirror_appended_bytes_total{{{of_mirror}}}"] == size

    def cut_off() -> None:
        now = values(scrape(port))
        assert lag not in now
        assert now[f'kmirror_troubled_partitions{{{of_mirror},trouble="lag_unknown"}}'] == 1

    link.close()
    eventually(cut_off)


def test_both_sides_show_synchronous_mirroring_and_stray_writes(lab: Lab) -> None:
    ports = {name: free_port() for name in "ab"}
    a, b = (lab.broker(name, {"metrics.listen": f"{LOOPBACK}:{ports[name]}"}) for name in "ab")
    a.create_topic("orders")
    mirror = lab.mirror(a, b, "orders")
    mirror.run("--synchronous", "on")
    a.write("orders", ["timed"])
    seen: set[str] = set()

    def shows(name: str, series: str, value: int) -> None:
        page = scrape(ports[name])
        seen.update(names_in(page))
        assert values(page).get(series) == value
        promtool("check", "metrics", stdin=page)

    covered = 'kmirror_synchronous_partitions{covered="true",mirror="a-to-b"}'
    eventually(lambda: shows("b", covered, 1))
    mirror.stop()
    eventually(lambda: shows("a", 'kmirror_guarded_partitions{guard="unconfirmed"}', 1))
    output_of(cli(a.address, "--synchronous", "off", "--force"))
    a.write("orders", ["stray"])
    eventually(lambda: shows("b", 'kmirror_stray_offsets{mirror="a-to-b",topic="orders"}', 1))
    assert names_in(WHERE_THEY_APPLY) <= seen


def test_the_endpoint_refuses_what_is_not_a_scrape(lab: Lab) -> None:
    port = free_port()
    lab.broker(settings={"metrics.listen": f"{LOOPBACK}:{port}"})

    def answer(request: bytes) -> bytes:
        with socket.create_connection((LOOPBACK, port)) as client, suppress(ConnectionError):
            client.sendall(request)
            return client.recv(12)
        return b""

    assert answer(b"GET /other HTTP/1.1\r\n\r\n") == b"HTTP/1.1 404"
    assert answer(b"GET /metrics HTTP/1.1\r\nLong: " + b"x" * 9000 + b"\r\n\r\n") == b""
    assert "kmirror_partitions" in scrape(port)


def test_promtool_accepts_the_alerts_and_each_fires() -> None:
    assert "13 rules found" in promtool("check", "rules", ALERTS)
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))
