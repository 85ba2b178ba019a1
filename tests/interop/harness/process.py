"""Child processes that cannot outlive the tests, and ports for them."""

import fcntl
import functools
import os
import random
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.waiting import TIMEOUT_SECONDS, wait_for

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "out" / "bin"
LOOPBACK = "127.0.0.1"

Command = Sequence[str | Path]

_ports_given: set[int] = set()


@functools.cache
def _port_locks() -> int:
    """A file in which each process that runs tests locks byte N to take port N, until it ends."""
    file = Path(tempfile.gettempdir(), f"kmirror-ports-{os.getuid()}")
    return os.open(file, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600)


def free_port() -> int:
    """A port below the ephemeral range, so that no client takes it while its server is down."""
    locks = _port_locks()
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe:
            try:
                fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def tied_to_us(command: Command) -> Command:
    """The same command, but killed if the tests are."""
    return ["setpriv", "--pdeathsig", "KILL", *command]


def run(command: Command, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        tied_to_us(command),
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
        timeout=2 * TIMEOUT_SECONDS,
    )


def output_of(command: Command, stdin: str = "") -> str:
    """Runs a command that must succeed."""
    result = run(command, stdin)
    if result.returncode != 0:
        raise RuntimeError(f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


class Server:
    """A process that can be stopped and started again. All of its runs append to one log."""

    def __init__(self, command: Command, log: Path) -> None:
        self.command = command
        self.log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def running(self) -> bool:
        """Whether it should be: it has been started, and not stopped."""
        return self._process is not None

    @property
    def outdated(self) -> bool:
        """Whether it runs another command than its next start would."""
        return self._process is not None and self._process.args != tied_to_us(self.command)

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def start(self) -> None:
        assert not self._process
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                tied_to_us(self.command), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def output(self) -> str:
        """What the latest run has printed."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def check_alive(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            self._process = None
            raise RuntimeError(f"{self.log} ended with status {status}:\n{self.output()[-3000:]}")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        def alive_and_ready() -> bool:
            self.check_alive()
            return ready()

        # Several JVMs that start together are the slowest thing on a busy machine.
        wait_for(alive_and_ready, f"the start of {self.log}", 3 * TIMEOUT_SECONDS)

    def stop(self) -> int:
        """A clean shutdown. Returns the exit status."""
        return self._end(signal.SIGTERM)

    def freeze(self) -> None:
        """Unlike a kill it does not wait, so that several can end at the same moment."""
        os.kill(self.pid, signal.SIGSTOP)

    def kill(self) -> None:
        if self._process:
            self._end(signal.SIGKILL)

    def _end(self, number: signal.Signals) -> int:
        self.check_alive()
        assert self._process
        self._process.send_signal(number)
        status = self._process.wait(TIMEOUT_SECONDS)
        self._process = None
        return status
