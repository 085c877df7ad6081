"""A TCP proxy on loopback that loses the replies to writes which the server has run."""

import socket
import threading
from contextlib import suppress


class LossyProxy:
    """After `lose(...)`, it hangs up in place of a reply, or just swallows the reply."""

    def __init__(self, server):
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self._sockets = []
        self._lock = threading.Lock()
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.lost = 0
        self.lose(0)

    def lose(self, count=float("inf"), *, every=1, silently=False):
        """Lose the reply to each *every*th write, *count* times."""
        self._left, self._every, self._silently, self._writes = count, every, silently, 0

    def _loses(self):
        with self._lock:
            self._writes += 1
            if self._left <= 0 or self._writes % self._every:
                return False
            self._left -= 1
            self.lost += 1
            return True

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                wrote = threading.Event()
                for relay in (self._relay_requests, self._relay_replies):
                    threading.Thread(
                        target=self._relay, args=(relay, client, server, wrote), daemon=True
                    ).start()

    def _relay(self, relay, client, server, wrote):
        with suppress(OSError):
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            relay(client, server, wrote)
        _hang_up(client, server)

    def _relay_requests(self, client, server, wrote):
        while data := client.recv(1 << 20):
            if b":receipt:" in data:
                wrote.set()
            server.sendall(data)

    def _relay_replies(self, client, server, wrote):
        while data := server.recv(1 << 20):
            has_run = wrote.is_set() and b"-NOSCRIPT" not in data
            wrote.clear()
            if has_run and self._loses():
                while self._silently and server.recv(1 << 20):
                    pass
                return
            client.sendall(data)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
