"""What the traffic tests share: small captures, and servers to replay against."""

import contextlib
import http.client
import http.server
import json
import struct
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from harness import FIXTURES, PROFDUEL, free_port, profduel_json, require, run, started, wait_until

CAPTURES = FIXTURES / "traffic"
GOR_SEPARATOR = "\n🐵🙈🙉\n".encode()


def entry(method="GET", url="/", headers=(), body=None, status=200, second=0.0, **extra):
    pairs = headers.items() if isinstance(headers, dict) else headers
    request = {
        "method": method,
        "url": f"http://shop.test{url}" if url.startswith("/") else url,
        "headers": [{"name": name, "value": value} for name, value in pairs],
    }
    if body is not None:
        request["postData"] = body if isinstance(body, dict) else {"text": body}
    started_at = f"2024-05-01T10:00:{second:06.3f}Z"
    return {
        "startedDateTime": started_at,
        "request": request,
        "response": {"status": status},
    } | extra


def write_har(folder, *entries):
    path = folder / "capture.har"
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return path


def gor_record(number, message, kind=1):
    return b"%d %024x %d 0\n" % (kind, number, 10**18 + number) + message + GOR_SEPARATOR


def ip_packet(protocol, payload, source=1, destination=2):
    addresses = bytes([10, 0, 0, source, 10, 0, 0, destination])
    head = struct.pack(">BBHIBBH", 0x45, 0, 20 + len(payload), 0, 64, protocol, 0)
    return head + addresses + payload


def ethernet(packet, ether_type=0x0800):
    return bytes(12) + struct.pack(">H", ether_type) + packet


def tcp_packets(*messages):
    """IP packets of one connection, on which the client and the server send by turns."""
    ports, sent, packets = (40000, 80), [1, 1], []
    for number, message in enumerate(messages):
        side, other = number % 2, 1 - number % 2
        numbers = ports[side], ports[other], sent[side], sent[other]
        head = struct.pack(">HHIIBBHI", *numbers, 0x50, 0x18, 1000, 0)
        packets.append(ip_packet(6, head + message, side + 1, other + 1))
        sent[side] += len(message)
    return packets


def write_pcap(path, packets, link_type=101):
    head = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type)
    records = [struct.pack("<IIII", 10**9, n, len(p), len(p)) + p for n, p in enumerate(packets)]
    path.write_bytes(head + b"".join(records))
    return path


def listed(*arguments, **options):
    return profduel_json("traffic", "list", *arguments, **options)


def targets(listing):
    return [request["target"] for request in listing["requests"]]


@dataclass
class Seen:
    method: str
    target: str
    headers: list
    body: bytes
    client_port: int

    def header(self, name):
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.serve

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def serve(self):
        target = self.requestline.split(" ")[1]
        seen = Seen(
            self.command, target, self.headers.items(), self.read_body(), self.client_address[1]
        )
        self.server.seen.append(seen)
        with contextlib.suppress(ConnectionError):
            self.server.respond(self, seen)

    def reply(self, status=200, body=b"ok", headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass


@contextlib.contextmanager
def serving(respond=lambda handler, _: handler.reply()):
    """A server that keeps every request in `seen`, and answers with `respond(handler, request)`."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.respond, server.seen = respond, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def capturing(url, output, *flags):
    command = PROFDUEL, "traffic", "capture", "--url", url, "-o", output, *flags
    with started(*command, stderr=subprocess.PIPE, text=True) as proxy, proxy.stderr:
        address = proxy.stderr.readline().split("listening on http://")[1].split()[0]
        with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as client:
            yield proxy, client


NGINX_CONFIG = """
daemon off; master_process off; pid {folder}/pid; error_log stderr;
events {{}}
http {{
    log_format seen escape=json '{{"method":"$request_method","target":"$request_uri",'
        '"size":"$content_length","protocol":"$server_protocol","connection":$connection}}';
    access_log {folder}/seen.log seen;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    ssl_certificate {folder}/certificate.pem; ssl_certificate_key {folder}/key.pem;
    keepalive_requests {requests_per_connection};
    server {{ listen 127.0.0.1:{port} {flags}; location / {{ return 200 ok; }} }}
}}
"""


@dataclass
class Nginx:
    url: str
    folder: Path

    def seen(self, count):
        log = self.folder / "seen.log"
        wait_until(lambda: log.read_bytes().count(b"\n") >= count, "nginx's log", 10)
        return [json.loads(line) for line in log.read_text().splitlines()]


def make_certificate(folder):
    require("openssl")
    run(
        *("openssl", "req", "-x509", "-nodes", "-days", "1", "-subj", "/CN=test"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
        *("-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", folder / "key.pem", "-out", folder / "certificate.pem"),
    )
    return folder / "certificate.pem"


@contextlib.contextmanager
def nginx(folder, flags="", requests_per_connection=1000):
    require("nginx")
    make_certificate(folder)
    port = free_port()
    (folder / "nginx.conf").write_text(
        NGINX_CONFIG.format(
            folder=folder, port=port, flags=flags, requests_per_connection=requests_per_connection
        )
    )
    with started("nginx", "-e", "stderr", "-c", folder / "nginx.conf", port=port):
        yield Nginx(f"{'https' if 'ssl' in flags else 'http'}://127.0.0.1:{port}", folder)
