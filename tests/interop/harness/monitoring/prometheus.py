"""A real Prometheus on a loopback port, with the manual's alert rules."""

import functools
import json
import re
import urllib.parse
from collections.abc import Mapping
from pathlib import Path

from harness.lab import Lab
from harness.monitoring.endpoints import get
from harness.process import LOOPBACK, ROOT, Server, free_port, output_of

ALERTS = ROOT / "docs" / "alerts.yml"

Labels = frozenset[tuple[str, str]]


@functools.cache
def _programs() -> Path:
    return Path(output_of([ROOT / "tools" / "fetch-prometheus"]).strip())


def promtool(*arguments: str | Path, stdin: str = "") -> str:
    return output_of([_programs() / "promtool", *arguments], stdin)


class Prometheus:
    """It scrapes one port for each job. Only the time that an alert must last is shortened."""

    def __init__(self, lab: Lab, jobs: Mapping[str, int]) -> None:
        folder = lab.folder / "prometheus"
        folder.mkdir()
        (folder / "alerts.yml").write_text(re.sub(r"for: \w+", "for: 1s", ALERTS.read_text()))
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [f"{LOOPBACK}:{port}"]}]}
                for job, port in jobs.items()
            ],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        self.port = free_port()
        flags = [
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address={LOOPBACK}:{self.port}",
        ]
        server = Server([_programs() / "prometheus", *flags], folder / "prometheus.out")
        lab.callback(server.kill)
        server.start()
        server.wait_until(lambda: "ready to receive web requests" in server.output())

    def query(self, expression: str) -> dict[Labels, float]:
        path = f"/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        result = json.loads(get(self.port, path))["data"]["result"]
        return {frozenset(each["metric"].items()): float(each["value"][1]) for each in result}

    def values(self, expression: str) -> list[float]:
        return list(self.query(expression).values())

    def firing(self, selector: str = "") -> set[str]:
        """The names of the alerts, of those with these labels."""
        alerts = self.query(f'ALERTS{{alertstate="firing",{selector}}}')
        return {dict(labels)["alertname"] for labels in alerts}
