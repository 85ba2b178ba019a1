"""The shipped exporter rules, alerts and dashboard, with a real Prometheus and real Kafka."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness.clients import numbered
from harness.kafka import AUTHORIZER, Kafka
from harness.lab import Lab
from harness.mirror import Mirror
from harness.monitoring.endpoints import (
    EXPORTER_RELEASES,
    EXPORTER_RULES,
    add_exporter,
    names_in,
    scrape,
)
from harness.monitoring.prometheus import ALERTS, Prometheus
from harness.plugin.pair import COMPACT, HURRIED, Pair, bulky
from harness.process import LOOPBACK, ROOT, free_port
from harness.proxies.link import Link
from harness.waiting import eventually, wait_for, wait_until_equal
from harness.wire import Api

DOCUMENTED = names_in((ROOT / "docs" / "metrics.md").read_text())
PANELS = json.loads((ROOT / "docs" / "dashboard.json").read_text())["panels"]
HEADLINE = ("Offsets not copied", "Age of the oldest of them")

# By mirror. Kafka's registry spells both mirrors alike, and YAML would take 007 for a number.
ODD_NAMES = {"a.b": "007", "a_b": "Value.Count_total-" + "x" * 200}


def queries(job: str, mirror: str = ".+") -> dict[tuple[str, str], str]:
    """By each panel's type and title, with the variables filled in as Grafana does."""
    values = {"job": job, "mirror": mirror, "__rate_interval": "1m"}
    return {
        (panel["type"], panel["title"]): re.sub(r"\$(\w+)", lambda v: values[v[1]], each["expr"])
        for panel in PANELS
        for each in panel.get("targets", [])
    }


def test_the_exporter_has_a_rule_for_each_series_and_the_dashboard_names_no_other() -> None:
    assert names_in(EXPORTER_RULES.read_text()) == DOCUMENTED
    assert names_in(json.dumps(PANELS)) <= DOCUMENTED


def test_the_exporter_gives_the_brokers_own_series_and_fills_the_dashboard(lab: Lab) -> None:
    plugged = lab.kafka(settings=AUTHORIZER, plugin=True, start=False)
    ports = {"plugged": add_exporter(plugged), "own": free_port()}
    plugged.start()
    source = lab.broker("a")
    own = lab.broker("b", {"metrics.listen": f"{LOOPBACK}:{ports['own']}"})
    prometheus = Prometheus(lab, ports)
    for name, topic in ODD_NAMES.items():
        source.create_topic(topic)
        source.write(topic, numbered("record", 10))
        for copy in (plugged, own):
            Mirror(name, source, copy).create()
            Mirror(name, source, copy).start(topic)

    def series(job: str) -> set[frozenset[tuple[str, str]]]:
        found = prometheus.query(f'{{__name__=~"kmirror_.*",job="{job}"}}')
        return {frozenset(p for p in each if p[0] not in ("job", "instance")) for each in found}

    def kinds(job: str) -> set[str]:
        lines = re.findall(r"^# TYPE (kmirror_.*)", scrape(ports[job]), re.MULTILINE)
        return {line.replace("_total ", " ") for line in lines}

    def check_alike() -> None:
        for name, topic in ODD_NAMES.items():
            lag = f'kmirror_lag_offsets{{mirror="{name}",topic="{topic}"}}'
            assert prometheus.values(lag) == [0, 0]
        assert series("plugged") == series("own")
        assert kinds("plugged") == kinds("own")
        size = sum(len(batch.data) for batch in source.batches("007"))
        assert prometheus.values('kmirror_appended_bytes_total{mirror="a.b"}') == [size, size]

    eventually(check_alike)

    # The rest of the series exist only in these situations.
    Mirror("a.b", source, plugged).stop()
    source.write("007", ["stray"])
    Mirror("a_b", source, plugged).run("--synchronous", "on")
    plugged.create_topic("guarded")
    lab.mirror(plugged, own, "guarded").run("--synchronous", "on")

    def check_full() -> None:
        source.write(ODD_NAMES["a_b"], ["confirmed"])
        assert {dict(labels)["__name__"] for labels in series("plugged")} == DOCUMENTED
        assert [panel for panel, q in queries("plugged").items() if not prometheus.query(q)] == []
        assert prometheus.firing('job="plugged"') == {"MirrorSourceHasStrayWrites"}

    eventually(check_full)

    # With the other mirror's source gone, the figures of this one must not pass for the whole.
    link = lab.link(source)
    source.create_topic("wide", 51)
    wide = lab.mirror(source, plugged, "wide", through=link)
    wait_for(lambda: all(row["lag"] == 0 for row in wide.describe()), "every partition")
    logged_before = len(plugged.output())
    link.close()
    wait_for(lambda: "MirrorLagIsUnknown" in prometheus.firing('job="plugged"'), "the alert")

    def check_unknown(title: str) -> None:
        assert prometheus.values(queries("plugged", "a_b")["stat", title]) == [0]
        assert prometheus.values(queries("plugged")["stat", title]) == []

    for title in HEADLINE:
        eventually(lambda: check_unknown(title))  # noqa: B023

    def waits() -> int:
        return plugged.output()[logged_before:].count(": waiting: ")

    wait_for(waits, "the outage to be logged")
    assert "Total: 51 partitions, 51 writable." in wide.run("--stop")
    assert waits() == 1


@dataclass(frozen=True)
class Victim:
    """A healthy mirror of one topic."""

    pair: Pair
    link: Link
    mirror: Mirror

    def slow_down(self) -> None:
        slow = {"mirror.replication.throttled.rate": "1000", "bootstrap.servers": self.link.address}
        self.mirror.run("--alter", "--mirror-config", self.mirror.config_file(slow))

    def write_megabytes(self) -> None:
        with self.pair.a.producer() as producer:
            producer.send_keyed(self.pair.topic, bulky(3000))


def fall_behind(victim: Victim) -> None:
    victim.slow_down()
    victim.write_megabytes()


def cut_off(victim: Victim) -> None:
    victim.link.close()


def delete_the_topic(victim: Victim) -> None:
    victim.pair.a.admin("delete_topic", topic=victim.pair.topic)
    wait_for(lambda: victim.pair.topic not in victim.pair.a.metadata().topics, "the deletion")
    victim.pair.a.create_topic(victim.pair.topic)


def miss_a_tombstone(victim: Victim) -> None:
    pair = victim.pair
    eager = {"delete.retention.ms": "500", "min.cleanable.dirty.ratio": "0.0"}
    pair.configure(pair.a, COMPACT | HURRIED | eager)
    victim.write_megabytes()
    pair.write(pair.a, [("last", "value")])
    pair.catch_up(victim.mirror)
    victim.mirror.run("--pause")
    pair.compact_away(pair.a, set(pair.write(pair.a, [("last", None)])))
    victim.slow_down()  # So that the comparison lasts.
    victim.mirror.run("--resume")


def delete_uncopied_records(victim: Victim) -> None:
    victim.mirror.run("--pause")
    *_, last = victim.pair.write(victim.pair.a, bulky(5))
    victim.pair.delete_records(victim.pair.a, before=last)
    victim.mirror.run("--resume")


def rehearse(victim: Victim) -> None:
    victim.mirror.stop()
    victim.pair.write(victim.pair.b, bulky(1))
    victim.mirror.start(victim.pair.topic)


def write_to_the_old_source(victim: Victim) -> None:
    victim.mirror.stop()
    victim.pair.write(victim.pair.a, bulky(1))


def lose_a_synchronous_mirror(victim: Victim) -> None:
    victim.mirror.run("--synchronous", "on")
    victim.link.close()


def add_a_topic_to_a_synchronous_mirror(victim: Victim) -> None:
    victim.mirror.run("--synchronous", "on")
    victim.pair.a.create_topic("latecomer")
    victim.mirror.start("latecomer")


def delay_confirmations(victim: Victim) -> None:
    def delayed(reply: bytes) -> bytes:
        time.sleep(1.5)  # The length of the link.
        return reply

    victim.mirror.run("--synchronous", "on")
    victim.link.edits[Api.DESCRIBE_CLUSTER] = delayed
    victim.pair.write(victim.pair.a, bulky(1))


def switch_over_without_a_reverse(victim: Victim) -> None:
    victim.mirror.run("--switchover")


# The first two take a minute to pass the alerts' thresholds, so the others run meanwhile.
FAULTS: dict[Callable[[Victim], None], set[str]] = {
    fall_behind: {"MirrorIsBehind"},
    cut_off: {"MirrorLagIsUnknown", "MirrorSyncFails", "MirrorGroupOffsetsAreOld"},
    delete_the_topic: {"MirrorNeedsRecovery"},
    miss_a_tombstone: {"MirrorIsSuspect"},
    delete_uncopied_records: {"MirrorLostRecords"},
    rehearse: {"MirrorCutATail"},
    write_to_the_old_source: {"MirrorSourceHasStrayWrites"},
    lose_a_synchronous_mirror: {"MirrorBlocksItsSource"},
    add_a_topic_to_a_synchronous_mirror: {"MirrorIsNotSynchronous"},
    switch_over_without_a_reverse: {"MirrorLeftItsSourceClosed"},
    delay_confirmations: {"MirrorSynchronousIsSlow"},
}
ON_THE_SOURCE = {"MirrorBlocksItsSource", "MirrorLeftItsSourceClosed"}


def test_each_alert_has_a_fault() -> None:
    assert set().union(*FAULTS.values()) == set(re.findall(r"alert: (\w+)", ALERTS.read_text()))


def healthy_mirror(lab: Lab, a: Kafka, b: Kafka, topic: str) -> Victim:
    pair, link = Pair(lab, a, b, topic), lab.link(a)
    a.create_topic(topic)
    pair.write(a, [("first", "value")])
    return Victim(pair, link, pair.mirror(through=link))


@pytest.mark.long
def test_each_alert_fires_when_its_fault_is_caused(lab: Lab) -> None:
    a, b = (lab.kafka(name=name, plugin=True, start=False) for name in "ab")
    old, new = EXPORTER_RELEASES
    ports = {"a": add_exporter(a, old), "b": add_exporter(b, new)}
    b.nodes[1].server.start()
    a.start()
    b.start()
    prometheus = Prometheus(lab, ports)
    bystander = healthy_mirror(lab, a, b, "bystander").mirror
    victims = {fault: healthy_mirror(lab, a, b, fault.__name__) for fault in FAULTS}
    wait_until_equal(lambda: prometheus.values("kmirror_lag_offsets"), [0] * (len(FAULTS) + 1))
    wait_until_equal(prometheus.firing, set())

    def firing(fault: Callable[[Victim], None]) -> set[str]:
        of_its_mirror = f'mirror="{victims[fault].mirror.name}"'
        labels = 'job="a"' if FAULTS[fault] <= ON_THE_SOURCE else of_its_mirror
        return FAULTS[fault] & prometheus.firing(labels)

    def await_alerts(fault: Callable[[Victim], None]) -> None:
        wait_until_equal(lambda: firing(fault), FAULTS[fault])
        print(f"{fault.__name__}: {', '.join(sorted(FAULTS[fault]))}")

    slow = list(FAULTS)[:2]
    for fault, victim in victims.items():
        wait_until_equal(lambda: firing(fault), set())  # noqa: B023
        fault(victim)
        if fault not in slow:
            await_alerts(fault)
    for fault in slow:
        await_alerts(fault)
    assert prometheus.firing(f'mirror="{bystander.name}"') == set()
    behind = queries("b", victims[fall_behind].mirror.name)
    [offsets], [seconds] = (prometheus.values(behind["stat", title]) for title in HEADLINE)
    assert 0 < offsets <= 3000
    assert seconds > 60
