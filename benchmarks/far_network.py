"""A network namespace of our own, in which this host is also far away from itself."""

import ctypes
import os
import shutil
import socket
import sys
import time
from pathlib import Path
from statistics import median

from harness.lab import Lab
from harness.process import PROGRAMS, Server, output_of

# A server that listens on NEAR_HOST is far away for those who call it at FAR_HOST.
NEAR_HOST = "10.9.0.1"
FAR_HOST = "10.9.0.2"

_DEVICE = "far"
# Of IP, and of TCP with timestamps.
_HEADER_BYTES = 52
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000


def enter_namespace() -> None:
    """From here on, this process and its children reach only each other."""
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        sys.exit("A long link needs to read and write /dev/net/tun.")
    user, group = os.geteuid(), os.getegid()
    flags = _CLONE_NEWNET | (_CLONE_NEWUSER if user else 0)
    if ctypes.CDLL(None, use_errno=True).unshare(flags) != 0:
        reason = os.strerror(ctypes.get_errno())
        sys.exit(f"A long link needs a network namespace, and may not make one: {reason}")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    _ip("link set lo up")
    _ip(f"tuntap add dev {_DEVICE} mode tun")
    _ip(f"address add {NEAR_HOST}/24 dev {_DEVICE}")
    # The queue is long, so that the link loses nothing while the delay line waits for a core.
    _ip(f"link set {_DEVICE} txqueuelen 10000 up")


def start_delay_line(lab: Lab, one_way_ms: int) -> None:
    command = [f"{PROGRAMS}/kmirror-delay-line", _DEVICE, str(one_way_ms)]
    server = Server(command, lab.folder / "delay-line.out")
    lab.callback(server.kill)
    server.start()


def round_trip_ms(address: str) -> float:
    """How long a TCP handshake takes."""
    host, port = address.split(":")

    def connect() -> float:
        began = time.monotonic()
        with socket.create_connection((host, int(port)), timeout=10):
            return 1000 * (time.monotonic() - began)

    return median(connect() for _ in range(5))


def payload_bytes() -> int:
    """What TCP has carried over the link so far, both ways."""
    lines = Path("/proc/self/net/dev").read_text().splitlines()
    [counters] = [line.split(":")[1] for line in lines if line.split(":")[0].strip() == _DEVICE]
    size, packets = map(int, counters.split()[:2])
    return size - _HEADER_BYTES * packets


def connections() -> int:
    """Those to FAR_HOST that are established."""
    far = socket.inet_aton(FAR_HOST)[::-1].hex().upper()
    rows = [line.split() for line in Path("/proc/self/net/tcp").read_text().splitlines()]
    # Each has two ends here, and the far host is the peer of both.
    return sum(row[2].startswith(far) and row[3] == "01" for row in rows) // 2


def _ip(arguments: str) -> None:
    output_of([shutil.which("ip") or "/usr/sbin/ip", *arguments.split()])
