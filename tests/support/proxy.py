"""Stands between a client and a server on loopback, to count requests and to make them fail."""

import contextlib
import http.client
import http.server
import threading

SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _answer(self, status, headers, body, sent=None):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "transfer-encoding", "content-length"):
                self.send_header(name, value)
        known = {name.lower(): value for name, value in headers}
        is_head = self.command == "HEAD"
        self.send_header("Content-Length", known.get("content-length", 0) if is_head else len(body))
        self.end_headers()
        self.wfile.write(b"" if is_head else body[:sent])

    def do_GET(self):
        proxy = self.server.proxy
        proxy.requests.append(request := f"{self.command} {self.path}")
        fault = proxy.fault(request)
        if isinstance(fault, int):
            return self._answer(fault, [], SLOW_DOWN if fault == 503 else b"")
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", proxy.target)) as server:
            server.request(self.command, self.path + proxy.suffix(request), None, self.headers)
            reply = server.getresponse()
            body = reply.read()
        self._answer(reply.status, reply.getheaders(), body, len(body) // 2 if fault else None)
        if fault == "stall":
            proxy.released.wait()
        self.close_connection = bool(fault)
        return None

    do_HEAD = do_GET


class _Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        pass  # a client has hung up


class Proxy:
    """`fault(request)` returns a status, or "cut" or "stall" for half a body, or None."""

    def __init__(self, target):
        self.target, self.released = target, threading.Event()
        self.reset()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def reset(self):
        self.requests, self.fault, self.suffix = [], lambda _: None, lambda _: ""
        self.released.set()
        self.released = threading.Event()

    def fail(self, fault, word="", times=1 << 30):
        """Has the next requests that hold that word fail."""
        left = iter(range(times))
        self.fault = lambda request: fault if word in request and next(left, -1) >= 0 else None

    def close(self):
        self.reset()
        self._server.shutdown()
        self._server.server_close()
