"""Stands before an S3 server on loopback, notes each request, and fails those it is told to."""

import threading
from enum import Enum, auto
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Fault(Enum):
    HANG_UP = auto()
    SLOW_DOWN = auto()
    NOT_IMPLEMENTED = auto()
    # As Amazon answers for an object in Glacier or an archive tier.
    COLD = auto()
    # The server has done what was asked, in all of these.
    LOSE_ANSWER = auto()
    CUT_ANSWER = auto()
    STALL_ANSWER = auto()
    UNSTATED_LENGTH = auto()
    MALFORMED_HEADER = auto()


_REFUSALS = {
    Fault.SLOW_DOWN: (503, "SlowDown"),
    Fault.COLD: (403, "InvalidObjectState"),
    Fault.NOT_IMPLEMENTED: (501, "NotImplemented"),
}


class StoreProxy(ThreadingHTTPServer):
    """`fault_for(method, path)` gives a Fault or None. It is asked for one request at a time.

    `edit_listing(xml, request_headers)` gives the listing that the client gets.
    """

    request_queue_size = 128

    def __init__(self, store_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.store_port = store_port
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults = [], []
        self.lock = threading.Lock()
        self.mend()

    def mend(self):
        self.fault_for = lambda method, path: None
        self.edit_listing = lambda xml, request_headers: xml

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = self.command, unquote(self.path.partition("?X-Amz-Algorithm")[0])
        with self.server.lock:
            self.server.requests.append(request)
            if fault := self.server.fault_for(*request):
                self.server.faults.append(request)
        self.close_connection = fault is not None
        if fault in _REFUSALS:
            status, code = _REFUSALS[fault]
            error = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
            self._answer(status, [("Content-Length", len(error)), ("Connection", "close")], error)
        elif fault is not Fault.HANG_UP:
            status, headers, content = self._ask_store(body)
            if fault is Fault.UNSTATED_LENGTH:
                self._answer(status, [at for at in headers if at[0] != "Content-Length"], content)
            elif fault is Fault.MALFORMED_HEADER:
                self._answer(status, [*headers, ("x-amz-meta-recorded by", "me")], content)
            elif fault is not Fault.LOSE_ANSWER:
                self._answer(status, headers, content[: len(content) // 2] if fault else content)
            if fault is Fault.STALL_ANSWER:
                self.rfile.read()  # until the client hangs up

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    def log_message(self, *_):
        pass

    def _ask_store(self, body):
        store = HTTPConnection("127.0.0.1", self.server.store_port)
        # The Host header is signed, and so goes on unchanged.
        store.request(self.command, self.path, body, dict(self.headers))
        response = store.getresponse()
        content = response.read()
        store.close()
        headers = dict(response.getheaders())
        if is_listing := "list-type" in self.path:
            content = self.server.edit_listing(content.decode(), self.headers).encode()
        if headers.pop("Transfer-Encoding", None) or is_listing:
            headers["Content-Length"] = len(content)
        return response.status, headers.items(), content

    def _answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)
