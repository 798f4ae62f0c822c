"""An HTTP server whose answers a test writes, for what cannot run here and for faults."""

import contextlib
import json
import threading
import time
import urllib.parse
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    time: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urllib.parse.urlsplit(self.target).path

    @property
    def query(self):
        return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.target).query))


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def json_reply(document, status=200):
    return Reply(status, json.dumps(document).encode(), {"Content-Type": "application/json"})


def page(title, status=200):
    return Reply(status, f"<html><title>{title}</title>".encode(), {"Content-Type": "text/html"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.reply_to(Request(self.command, self.path, self.headers, body))
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_PUT = do_POST = do_DELETE = do_PROPFIND = do_MKCOL = answer

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Keeps every request. Replies in `faults` are given first, one a request."""

    request_queue_size = 64

    def __init__(self, application):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.application = application
        self.requests, self.faults, self.violations = [], [], []
        self.lock = threading.Lock()

    def reply_to(self, request):
        with self.lock:
            self.requests.append(request)
            try:
                return self.faults.pop(0) if self.faults else self.application(request)
            except (AssertionError, KeyError, ValueError) as violation:
                self.violations.append(f"{request.method} {request.target}: {violation!r}")
                return json_reply({"message": repr(violation)}, 400)


@contextlib.contextmanager
def serve(application):
    """`application` turns a Request into a Reply. What it asserts fails the test at the end."""
    with Server(application) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
        assert not server.violations
