"""What processes cost, and whether the machine is quiet enough to tell."""

import ctypes
import mmap
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from harness.process import Server

_LIBC = ctypes.CDLL(None)
_QUIET_SECONDS = 0.2
_QUIET_CORES = 0.15
_SETTLE_SECONDS_MAX = 3


def cpu_seconds(servers: Iterable[Server]) -> float:
    """User and system time of all threads so far, from the scheduler's clock and not in ticks."""
    total = 0.0
    for server in servers:
        clock = ctypes.c_int()
        if error := _LIBC.clock_getcpuclockid(server.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error), server.log)
        total += time.clock_gettime(clock.value)
    return total


def jit_seconds(servers: Iterable[Server]) -> float:
    """The part of cpu_seconds() that a JVM's present compiler threads have taken."""
    total = 0
    for thread in (t for server in servers for t in Path(f"/proc/{server.pid}/task").iterdir()):
        with suppress(FileNotFoundError, ProcessLookupError):
            if "CompilerThre" in (thread / "comm").read_text():
                total += int((thread / "schedstat").read_text().split()[0])
    return total / 1e9


def peak_rss_mib(servers: Iterable[Server]) -> float:
    statuses = (Path(f"/proc/{server.pid}/status").read_text() for server in servers)
    return sum(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) / 1024


def settle() -> None:
    """Lets what came before finish: write-back, and the JVMs' compilers and collectors."""
    os.sync()
    deadline = time.monotonic() + _SETTLE_SECONDS_MAX
    while time.monotonic() < deadline:
        before = _busy_seconds()
        time.sleep(_QUIET_SECONDS)
        if _busy_seconds() - before <= _QUIET_CORES * _QUIET_SECONDS:
            return


class PageReserve:
    """Memory that is in use until just before a growing copy needs it for its page cache.

    A virtual machine gives free pages back to its host within seconds. A write to such a page costs
    several times as much, and which contender met them would be chance.
    """

    _LEAD_BYTES = 64 << 20
    _STEP_BYTES = 8 << 20
    # More than the copy takes, so that the lead grows back after the host has had it.
    _BYTES_PER_COPIED_BYTE = 1.25

    def __init__(self, copy_bytes_max: int) -> None:
        self._pages = mmap.mmap(-1, self._needed(copy_bytes_max), mmap.MAP_PRIVATE)
        with suppress(OSError):  # Huge pages only make it cheaper.
            self._pages.madvise(mmap.MADV_HUGEPAGE)
        self._released = 0

    def refill(self) -> None:
        self._pages[:: mmap.PAGESIZE] = bytes(len(self._pages) // mmap.PAGESIZE)
        self._released = 0

    def release_ahead_of(self, copied_bytes: int) -> None:
        end = min(self._needed(copied_bytes), len(self._pages))
        if end > self._released:
            self._pages.madvise(mmap.MADV_DONTNEED, self._released, end - self._released)
            self._released = end

    def _needed(self, copied_bytes: int) -> int:
        steps = int(self._BYTES_PER_COPIED_BYTE * copied_bytes / self._STEP_BYTES)
        return self._LEAD_BYTES + steps * self._STEP_BYTES


def description() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    congestion = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
    cores = f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else os.uname().machine}"
    return f"{cores}, {memory:.0f} GiB, Linux {os.uname().release}, TCP with {congestion}"


def _busy_seconds() -> float:
    user, nice, system, _idle, _io_wait, *interrupts = map(
        int, Path("/proc/stat").read_text().split()[1:8]
    )
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")
