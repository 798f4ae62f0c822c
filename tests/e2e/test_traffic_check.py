"""The replay inside `check`, against a TLS service whose tokens are good for one process only."""

import json
import sys

import pytest
from harness import Repository, profduel, profduel_json, require
from traffic import entry, make_certificate, write_har

SERVICE = """
import http.server, os, secrets, ssl

TOKEN = secrets.token_hex()
ORDERS_STATUS = 200

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status):
        self.send_response(status)
        self.send_header("X-Token", TOKEN)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_POST(self):
        self.reply(200)

    def do_GET(self):
        status = ORDERS_STATUS if self.path.startswith("/orders") else 200
        is_allowed = self.path == "/health" or self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.reply(status if is_allowed else 401)

    def log_message(self, *_):
        pass

server = http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
CONFIG = {
    "run": f"{sys.executable} service.py",
    "ready": "/health",
    "traffic": "capture.har",
    "tls": True,
    "warmup": 50,
}
LOGIN = {"login": {"path": "/login", "token": "header:X-Token"}}
CHECK = "check", "--base", "HEAD", "--budget", "2s"


@pytest.fixture
def service(tmp_path):
    repository = Repository(tmp_path)
    expired = {"Authorization": "Bearer expired"}
    make_certificate(tmp_path)
    write_har(tmp_path, entry(url="/me", headers=expired), entry(url="/orders/1", headers=expired))
    repository.write("service.py", SERVICE)
    return repository


def configure(service, settings):
    service.write(".profduel.yml", json.dumps(settings))
    service.commit()


def test_an_expired_token_makes_the_check_invalid_at_the_first_start(service, tmp_path):
    configure(service, CONFIG | {"setup": f"echo start >>{tmp_path}/starts"})
    message = profduel(*CHECK, cwd=service.path, code=2).stderr
    assert "invalid run" in message and "got 401" in message
    assert (tmp_path / "starts").read_text() == "start\n"


def test_each_build_gets_a_login_of_its_own(service):
    require("py-spy")
    configure(service, CONFIG | LOGIN)
    warnings = "\n".join(profduel_json(*CHECK, cwd=service.path, code=(0, 1, 3))["warnings"])
    assert "looks like a secret" in warnings and "401" not in warnings


def test_a_route_that_the_builds_answer_differently_is_named(service):
    require("py-spy")
    configure(service, CONFIG | LOGIN)
    service.replace("service.py", "ORDERS_STATUS = 200", "ORDERS_STATUS = 500")
    message = profduel(*CHECK, cwd=service.path, code=2).stderr
    assert "GET /orders/{id} got 500 where the base had 200" in message


@pytest.mark.live
def test_rounds_that_start_within_a_session_get_its_token_first(service, tmp_path):
    require("py-spy")
    first = entry(url="/health")
    first["response"]["headers"] = [{"name": "X-Token", "value": "captured-1234"}]
    reads = [entry(url="/me", headers={"Authorization": "Bearer captured-1234"})] * 20000
    write_har(tmp_path, first, *reads)
    configure(service, CONFIG)
    result = profduel_json(*CHECK, cwd=service.path, code=(0, 1, 3))
    assert result["run"]["rounds"] > 1 and "401" not in "\n".join(result["warnings"])
