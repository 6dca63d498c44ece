"""A way to a port that can be made to swallow all, or to drop each connection."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress


@contextmanager
def relay_to(port, on_data=lambda data: None):
    def pump(source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and server.state != "dropping":
                on_data(data)
                if server.state == "open":
                    target.sendall(data)
            if server.state != "swallowing":
                target.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far_end:
                threading.Thread(target=pump, args=(self.request, far_end), daemon=True).start()
                pump(far_end, self.request)
                while server.state == "swallowing":
                    time.sleep(0.05)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.state, server.daemon_threads = "open", True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.state = "dropping"
            server.shutdown()
