"""Catching up with real Kafka: each contender's cost and speed, as ratios to the floor's."""

import argparse
import os
import re
import shutil
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from backlog import SHAPES, Backlog, plant
from contenders import CONTENDERS, Copier
from harness.java import Driver
from harness.lab import Lab
from harness.process import Server

_POLL_SECONDS = 0.01
_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Result:
    cpu_seconds_per_gib: float
    megabytes_per_second: float
    peak_rss_mib: float


def cpu_seconds(servers: list[Server]) -> float:
    """User and system time of all threads so far."""
    ticks = 0
    for server in servers:
        if server.running:
            fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


def peak_rss_mib(server: Server) -> float:
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    return int(kib) / 1024


def measure(copier: Copier, backlog: Backlog) -> Result:
    cpu_before, start = cpu_seconds(copier.servers), time.monotonic()
    copier.start()
    while backlog.copied_bytes(copier.data) < backlog.size:
        for server in copier.servers:
            server.check_alive()
        if time.monotonic() - start > _TIMEOUT_SECONDS:
            raise TimeoutError(f"the copy in {copier.data} did not finish")
        time.sleep(_POLL_SECONDS)
    seconds = time.monotonic() - start
    result = Result(
        cpu_seconds_per_gib=(cpu_seconds(copier.servers) - cpu_before) / (backlog.size / 2**30),
        megabytes_per_second=backlog.size / 1e6 / seconds,
        peak_rss_mib=sum(peak_rss_mib(server) for server in copier.servers),
    )
    backlog.check_copy(copier.data)
    return result


def run_round(parent: Lab, backlog: Backlog, number: int) -> dict[str, Result]:
    """Each contender copies once. They take turns at going first."""
    names = list(CONTENDERS)
    first = number % len(names)
    results = {}
    for name in names[first:] + names[:first]:
        folder = parent.folder / name
        folder.mkdir()
        with Lab(parent.driver, folder) as lab:
            results[name] = measure(CONTENDERS[name](lab, backlog), backlog)
        shutil.rmtree(folder)
    return results


def spread(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"


def report(backlog: Backlog, rounds: list[dict[str, Result]]) -> None:
    print(
        f"\n{backlog.topic}: {backlog.size / 2**20:.0f} MiB of {backlog.mean_batch_size}-byte "
        f"batches. Medians of {len(rounds)} rounds, with the range of each ratio.\n"
    )
    row = "{:<10} {:>9} {:>18} {:>6} {:>18} {:>13}".format
    print(row("", "CPU s/GiB", "x floor", "MB/s", "x floor", "Peak RSS, MiB"))
    for name in CONTENDERS:
        pairs = [(results[name], results["floor"]) for results in rounds]
        cells = [
            f"{median(own.cpu_seconds_per_gib for own, _ in pairs):.2f}",
            spread([own.cpu_seconds_per_gib / floor.cpu_seconds_per_gib for own, floor in pairs]),
            f"{median(own.megabytes_per_second for own, _ in pairs):.0f}",
            spread([own.megabytes_per_second / floor.megabytes_per_second for own, floor in pairs]),
            f"{median(own.peak_rss_mib for own, _ in pairs):.0f}",
        ]
        print(row(name, *cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="after one to warm up (default 5)")
    parser.add_argument("--shape", choices=[shape.topic for shape in SHAPES], help="default: all")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    with (
        tempfile.TemporaryDirectory(prefix="kmirror-bench-") as folder,
        closing(Driver(Path(folder))) as driver,
        Lab(driver, Path(folder)) as lab,
    ):
        source = lab.kafka()
        for shape in SHAPES:
            if options.shape in (None, shape.topic):
                backlog = plant(source, shape)
                rounds = [run_round(lab, backlog, number) for number in range(options.rounds + 1)]
                report(backlog, rounds[1:])


if __name__ == "__main__":
    main()
