"""A TCP proxy on loopback that a test can cut, mend and ration."""

import math
import socket
import threading
from contextlib import contextmanager, suppress


@contextmanager
def reserved_port():
    """A port that nothing else is given meanwhile. It refuses calls until a server binds it with SO_REUSEADDR."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Proxy:
    """Passes everything until it is rationed. With no target it hangs up on every caller."""

    def __init__(self, target_port=None):
        self.target_port = target_port
        self.calls = 0
        self._allowance_bytes = math.inf
        self._stall = False
        self._changed = threading.Condition()
        self._links = []
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        _shut(self._server)
        for link in (self._server, *self._links):
            link.close()

    def ration(self, allowance_bytes, stall=False):
        """Once that much has passed it hangs up, or with `stall` holds the rest back."""
        with self._changed:
            self._allowance_bytes, self._stall = allowance_bytes, stall
            self._changed.notify_all()

    def is_spent(self):
        return self._allowance_bytes <= 0

    def cut(self):
        self.ration(0)
        _shut(*self._links)

    def mend(self):
        self.ration(math.inf)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._server.accept()[0], socket.socket()
                self.calls += 1
                self._links += [near, far]
                if (port := self.target_port) is None or far.connect_ex(("127.0.0.1", port)):
                    _shut(near)
                    continue
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _admits(self, data):
        with self._changed:
            self._changed.wait_for(lambda: not (self._stall and self.is_spent()))
            if self.is_spent():
                return False
            self._allowance_bytes -= len(data)
            return True

    def _pump(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(16384)) and self._admits(data):
                sink.sendall(data)
        # One way only, and reading on: a reset would throw away bytes that have been let through.
        _shut(sink, how=socket.SHUT_WR)
        with suppress(OSError):
            while source.recv(16384):
                pass


def _shut(*links, how=socket.SHUT_RDWR):
    for link in links:
        with suppress(OSError):
            link.shutdown(how)
