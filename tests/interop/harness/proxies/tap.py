"""A proxy that records what passes, as an observer of the network would."""

import socket
import threading
from contextlib import suppress

from harness.process import LOOPBACK, free_port


class Tap:
    """Passes bytes, unchanged, between its `address` and a server that need not be up yet."""

    def __init__(self, server: str) -> None:
        self._server = (LOOPBACK, int(server.split(":")[1]))
        self._listener = socket.create_server((LOOPBACK, free_port()))
        self._streams: list[bytearray] = []
        self.address = f"{LOOPBACK}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def recorded(self) -> bytes:
        """Each direction of each connection in one piece."""
        return b"".join(bytes(stream) for stream in list(self._streams))

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection(self._server) as server:
            replies = threading.Thread(target=self._copy, args=(server, client), daemon=True)
            replies.start()
            self._copy(client, server)
            replies.join()

    def _copy(self, origin: socket.socket, target: socket.socket) -> None:
        stream = bytearray()
        self._streams.append(stream)
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := origin.recv(1 << 16):
                stream += data
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
