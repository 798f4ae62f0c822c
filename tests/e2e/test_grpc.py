"""HTTP/2 and gRPC, against Node's and Python's own servers and a real client."""

import base64
import contextlib
import json
import signal
import struct

import pytest
from harness import FIXTURES, free_port, profduel, profduel_json, require, run, started
from servers.mock_forge import TOOLS
from shop import Shop, regressions
from traffic import capturing, entry, listed, tcp_packets, write_har, write_pcap

GRPC = FIXTURES / "grpc"
PYTHON = "/usr/bin/python3"
NODE_MODULES = {"NODE_PATH": TOOLS / "lib/node_modules"}
TOKEN = b"Zk3v9Qw1Xr7Tn5Lp2Hs8Yd4Bm6"
SERVERS = {
    "node": ["node", GRPC / "node/server.js"],
    "python": [PYTHON, GRPC / "python/server.py"],
}
ROUND = ["Search"] * 5 + ["Feed", "Count", "Chat"]
NOT_FOUND = "grpc-status 5 NOT_FOUND"


@contextlib.contextmanager
def grpc_server(language):
    require("node", TOOLS / "bin/proto-loader-gen-types", PYTHON)
    port = free_port()
    with started(*SERVERS[language], port=port, env={"PORT": port, **NODE_MODULES}):
        yield f"http://127.0.0.1:{port}"


def capture_calls(url, path, *flags):
    with capturing(url, path, *flags) as (proxy, client):
        run(PYTHON, GRPC / "client.py", f"{client.host}:{client.port}")
        proxy.send_signal(signal.SIGINT)
        assert proxy.wait() == 0
    return path


def methods(listing):
    return [request["target"].removeprefix("/news.News/") for request in listing["requests"]]


def bodies(path):
    posts = [e["request"]["postData"] for e in json.loads(path.read_text())["log"]["entries"]]
    return [base64.b64decode(post["text"]) for post in posts]


@pytest.fixture(scope="module")
def python_server():
    with grpc_server("python") as url:
        yield url


@pytest.fixture(scope="module")
def calls(python_server, tmp_path_factory):
    return capture_calls(python_server, tmp_path_factory.mktemp("grpc") / "calls.har")


def test_every_kind_of_call_is_captured_and_replayed_with_its_status(calls, python_server):
    assert methods(listed(calls)) == ROUND
    result = profduel_json("traffic", "replay", calls, "--url", python_server, "-n", 80)
    assert result["statuses"] == {"200": 70, NOT_FOUND: 10}
    assert set(result["routes"]) == {f"POST /news.News/{method}" for method in ROUND}
    assert result["warnings"] == []


def test_a_replay_sends_the_captured_bytes_and_metadata(python_server, tmp_path):
    first = capture_calls(python_server, tmp_path / "first.har", "--keep-secrets")
    with capturing(python_server, tmp_path / "again.har", "--keep-secrets") as (proxy, client):
        url = f"http://{client.host}:{client.port}"
        profduel("traffic", "replay", first, "--url", url, "-c", 1)
        proxy.send_signal(signal.SIGINT)
        proxy.wait()

    def metadata(path):
        requests = [e["request"] for e in json.loads(path.read_text())["log"]["entries"]]
        pairs = [{(h["name"], h["value"]) for h in request["headers"]} for request in requests]
        return [{pair for pair in each if pair[0] not in ("Host", "Profduel-Id")} for each in pairs]

    assert TOKEN in bodies(first)[-1]
    assert bodies(tmp_path / "again.har") == bodies(first)
    assert metadata(tmp_path / "again.har") == metadata(first)


def test_secrets_leave_metadata_and_messages_even_compressed_ones(calls):
    text = calls.read_text()
    *_, compressed, plain = bodies(calls)
    assert TOKEN.decode() not in text and "acme" in text
    assert base64.b64encode(b"scrubbed-2").decode() in text
    assert b"my pass is scrubbed-1 la" in compressed and b"my pass is scrubbed-1 la" in plain


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def message(content):
    return struct.pack(">BI", 0, len(content)) + content


@pytest.mark.parametrize(
    ("method", "flags", "before", "after"),
    [
        ("Login", [], field(2, b"hunter2") + b"\x18\x07", field(2, b"scrubbed-1") + b"\x18\x07"),
        ("Find", [], field(2, b"hunter2") + field(3, b"\xff\x00"), None),
        (
            "Find",
            ["--field", "Find.3.1"],
            field(1, b"oak") + field(3, field(1, b"ann")),
            field(1, b"oak") + field(3, field(1, b"scrubbed-1")),
        ),
        (
            "Find",
            [],
            field(4, field(1, b"password") + field(2, b"hunter2")),
            field(4, field(1, b"password") + field(2, b"scrubbed-1")),
        ),
    ],
)
def test_fields_are_scrubbed_by_method_number_and_map_key(tmp_path, method, flags, before, after):
    body = {"text": base64.b64encode(message(before)).decode(), "encoding": "base64"}
    call = entry("POST", f"/a.B/{method}", {"content-type": "application/grpc"}, body)
    profduel("traffic", "scrub", write_har(tmp_path, call), "-o", tmp_path / "clean.har", *flags)
    assert bodies(tmp_path / "clean.har") == [message(after or before)]


def test_a_packet_capture_holds_the_same_calls():
    listing = listed(GRPC / "calls.pcap")
    assert methods(listing) == ROUND
    assert [request["status"] for request in listing["requests"]] == [200] * 4 + [605] + [200] * 3


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0)
GET_ROOT, OK = b"\x82\x86\x84", b"\x88"
CALL = b"\x83\x86\x84\x5f\x10application/grpc"
LARGE_FIELD = b"\x40\x01x\x7f\x81\x0f" + b"y" * 2048


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        (frame(1, 5, 3, GET_ROOT + LARGE_FIELD + b"\xbe" * 200), "corrupt record"),
        (frame(1, 4, 3, CALL) + frame(0, 1, 3, bytes(5)) + frame(3, 0, 3, bytes(4)), "cut off"),
    ],
    ids=["headers over the limit", "a cancelled call"],
)
def test_one_bad_stream_leaves_the_others(tmp_path, frames, reason):
    padded = frame(1, 9, 1, b"\x02" + GET_ROOT[:1] + bytes(2)) + frame(9, 4, 1, GET_ROOT[1:])
    packets = tcp_packets(PREFACE + padded + frames, frame(4, 0, 0) + frame(1, 5, 1, OK))
    listing = listed(write_pcap(tmp_path / "h2.pcap", packets))
    assert [(r["target"], r["status"]) for r in listing["requests"]] == [("/", 200)]
    assert listing["reasons"] == {reason: 1}


def test_a_capture_that_records_nothing_is_an_error(python_server, tmp_path):
    flags = "--url", python_server, "-o", tmp_path / "empty.har", "--duration", "100ms"
    assert "no request was recorded" in profduel("traffic", "capture", *flags, code=2).stderr


def test_http2_outlasts_nodes_guard_against_rapid_resets(tmp_path):
    require("node")
    port = free_port()
    script = f"require('http2').createServer((_, r) => r.end('ok')).listen({port}, '127.0.0.1')"
    capture = write_har(tmp_path, entry(), entry("POST", body="x" * 100))
    flags = "--url", f"http://127.0.0.1:{port}", "--http", 2, "--writes", "-c", 1, "-n", 4000
    with started("node", "-e", script, port=port):
        assert profduel_json("traffic", "replay", capture, *flags)["statuses"] == {"200": 4000}


def changed_service(path, language, calls, change, config):
    require("node", TOOLS / "bin/proto-loader-gen-types")
    (path / "calls.har").write_bytes(calls.read_bytes())
    service = Shop(path, config, GRPC / language)
    service.apply(change)
    return service


def test_a_build_that_throws_is_unequal_work(tmp_path, calls):
    service = changed_service(tmp_path, "python", calls, "throws", "budget: 1s\nwarmup: 8")
    error = profduel("check", cwd=service.path, env=NODE_MODULES, code=2).stderr
    assert "/news.News/Search got grpc-status 2 UNKNOWN where the base had 200" in error


@pytest.mark.live
def test_a_server_is_not_ready_until_its_health_service_says_so(tmp_path, calls):
    config = "run: sed s/300/99999/ server.js > slow.js; node slow.js\nready_timeout: 3s"
    service = changed_service(tmp_path, "node", calls, "harmless", config)
    error = profduel("check", cwd=service.path, env=NODE_MODULES, code=2).stderr
    assert "does not say SERVING" in error


@pytest.mark.live
def test_a_regression_in_a_grpc_service_is_named(tmp_path, calls):
    service = changed_service(tmp_path, "node", calls, "regression", "budget: 10s\nwarmup: 300")
    result = profduel_json("check", cwd=service.path, env=NODE_MODULES, code=1)
    assert "rankArticles" in regressions(result)[0]["function"]
