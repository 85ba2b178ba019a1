"""Our broker, with its counters."""

import re
from contextlib import closing
from http.client import HTTPConnection

from harness.lab import Lab
from harness.process import LOOPBACK, free_port


class Meter:
    def __init__(self, lab: Lab, settings: dict[str, str] = {}) -> None:
        self._port = free_port()
        self.broker = lab.broker(
            settings={"metrics.listen": f"{LOOPBACK}:{self._port}", **settings}
        )

    def total(self, name: str) -> float:
        """The counter kmirror_NAME_total, of all mirrors together."""
        with closing(HTTPConnection(LOOPBACK, self._port)) as connection:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode()
        return sum(map(float, re.findall(rf"^kmirror_{name}_total\S* (\S+)$", text, re.MULTILINE)))
