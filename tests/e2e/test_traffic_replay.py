"""`traffic replay`: what reaches the server, and what makes a run invalid."""

import base64
import json
import socket
import struct
import threading
import time
from urllib.parse import parse_qs

import pytest
from harness import free_port, profduel, profduel_json
from traffic import CAPTURES, entry, listed, make_certificate, nginx, serving, write_har


def replay(capture, server, *flags, **options):
    return profduel_json(
        "traffic", "replay", capture, "--url", server.url, *flags, cwd=capture.parent, **options
    )


def failure(capture, url, *flags, **options):
    command = "traffic", "replay", capture, "--url", url, *flags
    return profduel(*command, code=2, cwd=capture.parent, **options).stderr


def sent(folder, one_entry, *flags, **options):
    with serving() as server:
        replay(write_har(folder, one_entry), server, "--writes", *flags, **options)
    [request] = server.seen
    return request


@pytest.mark.parametrize("name", ["v1.3-responses.gor", "nginx-json.log", "curl-keepalive.pcap"])
def test_nginx_logs_the_captured_methods_targets_and_sizes(tmp_path, name):
    expected = [
        (request["method"], request["target"], request["body_bytes"])
        for request in listed(CAPTURES / name)["requests"]
        if request["body_bytes"] is not None
    ]
    with nginx(tmp_path) as server:
        summary = replay(CAPTURES / name, server, "--writes", "--connections", "1")
        seen = server.seen(len(expected))
    assert [(line["method"], line["target"], int(line["size"] or 0)) for line in seen] == expected
    assert summary["sent"] == len(expected)
    assert summary["read"] == summary["skipped"] + summary["filtered"] + summary["sent"]


@pytest.mark.parametrize(
    ("listen", "version", "protocol"),
    [("ssl", "1.1", "HTTP/1.1"), ("ssl http2", "2", "HTTP/2.0"), ("http2", "2", "HTTP/2.0")],
)
def test_tls_and_http2_reuse_connections_and_renew_them(tmp_path, listen, version, protocol):
    capture = write_har(tmp_path, entry(url="//a/../b?"), entry("PUT", "/c", body="12345"))
    with nginx(tmp_path, listen, requests_per_connection=10) as server:
        replay(capture, server, "--writes", "--http", version, "-n", 40, "-c", 1)
        seen = server.seen(40)
    assert [(line["target"], line["size"]) for line in seen] == [
        ("//a/../b?", ""),
        ("/c", "5"),
    ] * 20
    assert {line["protocol"] for line in seen} == {protocol}
    assert len({line["connection"] for line in seen}) == 4


def test_a_named_authority_is_verified_on_loopback_too(tmp_path):
    capture = write_har(tmp_path, entry())
    (tmp_path / "other").mkdir()
    stranger = make_certificate(tmp_path / "other")
    with nginx(tmp_path, "ssl") as server:
        assert replay(capture, server, "--ca-file", tmp_path / "certificate.pem")["valid"]
        assert "not trusted" in failure(capture, server.url, "--ca-file", stranger)


def test_only_end_to_end_headers_are_sent(tmp_path):
    dropped = ":path :authority Keep-Alive Proxy-Authorization TE Expect X-Hop If-None-Match"
    headers = [(name, "x") for name in [*dropped.split(), "X-Forwarded-Host"]]
    headers += [("Connection", "close, X-Hop"), ("cookie", "a=1"), ("cookie", "b=2")]
    headers += [("Accept-Encoding", "gzip"), ("X-Empty", ""), ("X-Split", "a\r\nX-Evil: b")]
    request = sent(tmp_path, entry(headers=headers))
    assert request.header("Host").startswith("127.0.0.1:")
    assert request.headers[1:] == [
        ("Cookie", "a=1; b=2"),
        ("Accept-Encoding", "gzip"),
        ("X-Empty", ""),
    ]


@pytest.mark.parametrize(("choice", "host"), [("captured", "shop.test"), ("ci.test", "ci.test")])
def test_the_host_header_can_be_kept_or_named(tmp_path, choice, host):
    assert sent(tmp_path, entry(), "--host", choice).header("Host") == host


FORM = {"Content-Type": "application/x-www-form-urlencoded; charset=UTF-8"}
PART = b'--b\r\nContent-Disposition: form-data; name="f"; filename="x"\r\n\r\n\xff\x00\r\n--b--\r\n'


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        ({"Content-Length": "3"}, "\xff\x00é", b"\xff\x00\xe9"),
        ({"Content-Length": "2"}, "é", "é".encode()),
        (FORM, {"params": [{"name": "q", "value": "a b&c"}]}, b"q=a+b%26c"),
        (FORM, {"params": [{"name": "q", "value": "a%26c"}]}, b"q=a%26c"),
        (FORM | {"Content-Length": "7"}, {"params": [{"name": "q", "value": "1+1"}]}, b"q=1%2B1"),
        ({"Content-Length": "30", "Content-Encoding": "gzip"}, "plain", b"plain"),
        (
            {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(len(PART))},
            {
                "params": [
                    {"name": "f", "fileName": "x", "value": base64.b64encode(b"\xff\0").decode()}
                ]
            },
            PART,
        ),
    ],
    ids=["latin-1", "utf-8", "decoded", "encoded", "plus", "stored-unzipped", "multipart"],
)
def test_har_bodies_are_recovered(tmp_path, headers, body, expected):
    request = sent(tmp_path, entry("POST", headers=headers, body=body))
    assert (request.body, request.header("Content-Encoding")) == (expected, None)


def test_a_length_without_a_body_is_not_sent_and_does_not_hang(tmp_path):
    capture = write_har(tmp_path, entry("POST", headers={"Content-Length": "50"}), entry())
    with serving() as server:
        summary = replay(capture, server, "--writes")
    assert [request.method for request in server.seen] == ["GET"]
    assert summary["reasons"] == {"body not in the capture": 1}


def test_filters_writes_and_cache_hits_are_counted(tmp_path):
    capture = write_har(
        tmp_path,
        entry(url="http://Shop.test:81/api/kept?x"),
        entry(url="http://ads.test/api/a"),
        entry("HEAD", "/api/a"),
        entry(url="/other"),
        entry(url="/api/health"),
        entry("DELETE", "/api/a"),
        entry(url="/api/cached", _fromCache="disk"),
    )
    flags = (
        "--only-host shop.test --method get --method DELETE --path /api/* --exclude-path */health"
    )
    with serving() as server:
        summary = replay(capture, server, *flags.split())
    assert [request.target for request in server.seen] == ["/api/kept?x"]
    assert (summary["filtered"], len(summary["reasons"])) == (6, 6)


def test_the_config_names_the_capture_and_filters_it(tmp_path):
    write_har(tmp_path, entry(url="/api/a"), entry(url="/api/b"), entry(url="/c"))
    config = "traffic: capture.har\nonly_paths: /api/*\nexclude_paths: [/api/b]\n"
    (tmp_path / ".profduel.yml").write_text(config)
    with serving() as server:
        profduel("traffic", "replay", "--url", server.url, cwd=tmp_path)
    assert [request.target for request in server.seen] == ["/api/a"]


def test_nothing_to_send_says_where_the_requests_went(tmp_path):
    capture = write_har(tmp_path, entry("DELETE"))
    assert "writes: true" in failure(capture, f"http://127.0.0.1:{free_port()}")


def test_no_redirect_proxy_variable_or_captured_host_changes_the_target(tmp_path):
    with (
        serving() as other,
        serving(lambda handler, _: handler.reply(302, headers=[("Location", other.url)])) as server,
    ):
        capture = write_har(tmp_path, entry(url=f"{other.url}/a", status=302))
        proxies = dict.fromkeys(["http_proxy", "all_proxy", "ALL_PROXY"], other.url)
        replay(capture, server, "--host", "captured", env=proxies)
    assert (len(server.seen), other.seen) == (1, [])


def stall(handler, _):
    handler.rfile.read(1)


def reset(handler, _):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.connection.close()


def go_on_forever(handler, _):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    while True:
        handler.wfile.write(b"4\r\nmore\r\n")
        time.sleep(0.001)


@pytest.mark.parametrize(
    ("respond", "words"),
    [(stall, "no response within 1"), (reset, "was reset"), (go_on_forever, "had not ended")],
)
def test_a_broken_server_ends_in_a_clear_error(tmp_path, respond, words):
    with serving(respond) as server:
        message = failure(write_har(tmp_path, entry(url="/a?key=x")), server.url, "--timeout", "1s")
    assert "GET /a to" in message and words in message and "hint:" in message


def test_a_server_may_close_idle_connections(tmp_path):
    def answer_and_close(handler, _):
        handler.reply()
        handler.close_connection = True

    with serving(answer_and_close) as server:
        summary = replay(write_har(tmp_path, entry("POST", body="x")), server, "--writes", "-n", 60)
    assert summary["statuses"] == {"200": 60} and len(server.seen) == 60


def test_a_connection_that_closes_just_as_it_is_reused_is_no_error(tmp_path):
    def answer_only_once(handler, _):
        if hasattr(handler, "has_answered"):
            handler.close_connection = True
        else:
            handler.has_answered = True
            handler.reply()

    with serving(answer_only_once) as server:
        summary = replay(write_har(tmp_path, entry()), server, "-n", 30, "-c", 1)
    assert summary["statuses"] == {"200": 30}


def test_reads_overlap_and_each_connection_gets_its_own_share(tmp_path):
    all_four_arrived = threading.Barrier(4)

    def answer_together(handler, _):
        all_four_arrived.wait(timeout=9)
        handler.reply()

    with serving(answer_together) as server:
        replay(write_har(tmp_path, *(entry(url=f"/{n % 4}") for n in range(12))), server)
    assert len({(request.client_port, request.target) for request in server.seen}) == 4


def test_requests_that_depend_on_a_write_wait_for_it(tmp_path):
    items = set()

    def respond(handler, request):
        time.sleep({"PUT": 0.03, "GET": 0.015}.get(request.method, 0))
        status = 200 if request.method == "PUT" or request.target in items else 404
        {"PUT": items.add, "DELETE": items.discard}.get(request.method, len)(request.target)
        handler.reply(status)

    capture = write_har(
        tmp_path, *(entry(method, "/items/1") for method in ["PUT", "GET", "DELETE"])
    )
    with serving(respond) as server:
        assert replay(capture, server, "--writes", "-n", 12)["statuses"] == {"200": 12}


def test_the_captured_pace_holds_requests_back(tmp_path):
    capture = write_har(tmp_path, entry(second=0), entry(second=3))
    with serving() as server:
        assert replay(capture, server, "--speed", 10)["duration_ns"] >= 0.3e9


def demanding(name, value):
    return lambda handler, request: handler.reply(200 if request.header(name) == value else 401)


def test_an_expired_token_is_an_invalid_run_and_an_injected_one_works(tmp_path):
    capture = write_har(tmp_path, entry(url="/me/7", headers={"authorization": "Bearer expired"}))
    inject = "--header", "Authorization: Bearer ${TOKEN}"
    with serving(demanding("Authorization", "Bearer fresh-token")) as server:
        message = failure(capture, server.url)
        assert "invalid run" in message and "GET /me/{id} got 401" in message
        assert "expired" in message
        assert "TOKEN is not set" in failure(capture, server.url, *inject)
        assert "line break" in failure(capture, server.url, *inject, env={"TOKEN": "a\nb: c"})
        summary = replay(capture, server, *inject, env={"TOKEN": "fresh-token"})
    assert summary["statuses"] == {"200": 1}
    assert "looks like a secret (authorization)" in summary["warnings"][0]


PASSWORD = 'p"a&ss word'


def signing_in(handler, request):
    if request.target != "/login":
        return handler.reply()
    text = request.body.decode()
    is_json = "json" in request.header("Content-Type")
    password = json.loads(text)["password"] if is_json else parse_qs(text)["password"][0]
    headers = [("Set-Cookie", "sid=new; HttpOnly"), ("X-Token", "from-header")]
    handler.reply(200 if password == PASSWORD else 403, b'{"data": [{"t": "from-json"}]}', headers)


@pytest.mark.parametrize(
    ("login", "name", "value"),
    [
        (
            {"body": '{"password": "${PW}"}', "token": "data.0.t"},
            "Authorization",
            "Bearer from-json",
        ),
        (
            {"token": "header:x-token", "token_headers": {"X-Key": "{token}"}},
            "X-Key",
            "from-header",
        ),
        ({"token": "cookie:sid", "token_headers": {"X-Csrf": "{token}"}}, "X-Csrf", "new"),
        ({}, "Authorization", "old"),
    ],
)
def test_later_requests_use_what_the_login_yields(tmp_path, login, name, value):
    config = {"login": {"path": "/login", "body": "password=$PW"} | login}
    (tmp_path / ".profduel.yml").write_text(json.dumps(config))
    capture = write_har(tmp_path, entry(headers={"Cookie": "sid=old; a=1", "Authorization": "old"}))
    with serving(signing_in) as server:
        assert "answered 403" in failure(capture, server.url, env={"PW": "wrong"})
        replay(capture, server, env={"PW": PASSWORD})
    request = server.seen[-1]
    assert (request.header(name), request.header("Cookie")) == (value, "sid=new; a=1")
