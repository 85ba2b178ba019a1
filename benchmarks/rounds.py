"""Times a copy, and gives the contenders their turns."""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import machine
from backlog import Backlog
from contenders import Copier
from figures import Measures, Series
from harness.waiting import TIMEOUT_SECONDS
from rig import Rig

_POLL_SECONDS = 0.005
# Its thread must last, since a server is killed when the thread that started it ends.
_STARTER = ThreadPoolExecutor(1)


@dataclass(frozen=True)
class Sample:
    seconds: float  # Since the contender was told to start.
    cpu_seconds: float
    copied: int


@dataclass(frozen=True)
class Trace:
    """A checked copy, from its first bytes on."""

    samples: list[Sample]
    peak_rss_mib: float
    jit_share: float  # Of the CPU since the start. It tells whether a JVM was warm.

    def measures(self) -> Measures:
        """They leave out the start, whose cost does not grow with the backlog."""
        first, last = self.samples[0], self.samples[-1]
        copied = last.copied - first.copied
        if copied == 0:
            raise RuntimeError("the copy did not grow after its first bytes; raise --scale")
        return {
            "cpu_s_per_gib": (last.cpu_seconds - first.cpu_seconds) / (copied / 2**30),
            "mb_per_s": copied / 1e6 / (last.seconds - first.seconds),
            "peak_rss_mib": self.peak_rss_mib,
            "jit_share": self.jit_share,
            "first_bytes_s": first.seconds,
            "copied_mib": last.copied / 2**20,
        }


def trace(rig: Rig, copier: Copier, backlog: Backlog, seconds_max: float) -> Trace:
    """Copies the whole backlog, or for `seconds_max` after the first bytes."""
    rig.reserve.refill()
    machine.settle()
    rig.reserve.release_ahead_of(0)
    running = [server for server in copier.servers if server.running]
    cpu_before, jit_before = machine.cpu_seconds(running), machine.jit_seconds(running)
    samples: list[Sample] = []
    began = time.monotonic()
    start = _STARTER.submit(copier.start)  # The first bytes may come before it returns.
    while not samples or not _is_over(samples, backlog, seconds_max):
        time.sleep(_POLL_SECONDS)
        seconds = time.monotonic() - began
        if copied := copier.copy.progress():
            samples.append(Sample(seconds, machine.cpu_seconds(copier.servers), copied))
            rig.reserve.release_ahead_of(copied)
        elif seconds > TIMEOUT_SECONDS:
            raise TimeoutError(f"nothing of {backlog.topic} was copied")
        if start.done():
            start.result()
            for server in copier.servers:
                server.check_alive()
    start.result()
    jit_share = (machine.jit_seconds(running) - jit_before) / (samples[-1].cpu_seconds - cpu_before)
    result = Trace(samples, machine.peak_rss_mib(copier.servers), jit_share)
    copier.stop()
    copier.copy.check()
    return result


def take_turns(
    title: str, arms: Iterable[str], measure: Callable[[str], Measures], rounds: int, warm_ups: int
) -> Series:
    """The rounds after the warm-ups. In each, another arm goes first."""
    names, taken = list(arms), []
    for number in range(1 - warm_ups, rounds + 1):
        first = number % len(names)
        results = {}
        for name in [*names[first:], *names[:first]]:
            results[name] = measure(name)
            show_progress(
                f"{title}, {f'round {number}' if number > 0 else 'warm-up'}", name, results[name]
            )
        taken.append({name: results[name] for name in names})
    return Series(title, taken[warm_ups:])


def show_progress(title: str, name: str, measures: Measures) -> None:
    values = ", ".join(f"{key} {value:.2f}" for key, value in measures.items())
    print(f"{time.strftime('%X')} {title}, {name}: {values}", file=sys.stderr)


def _is_over(samples: list[Sample], backlog: Backlog, seconds_max: float) -> bool:
    first, last = samples[0], samples[-1]
    return last.copied >= backlog.size or last.seconds - first.seconds >= seconds_max
