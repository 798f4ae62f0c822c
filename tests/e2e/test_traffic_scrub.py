"""`traffic scrub` and `traffic capture`: the captures that profduel writes."""

import collections
import gzip
import json
import signal
import socket

import pytest
from harness import free_port, profduel, profduel_json
from traffic import CAPTURES, capturing, entry, gor_record, listed, serving, targets, write_har

NAMES = ["out.har", "out.har.gz", "out.gor", "out.gor.gz"]


def scrub(capture, output, *flags):
    profduel("traffic", "scrub", capture, "-o", output, *flags)
    return output


def as_replayed(capture):
    with serving() as server:
        flags = "--writes", "-c", 1, "--host", "captured", "--url", server.url
        summary = profduel_json("traffic", "replay", capture, *flags)
    return summary, [(r.method, r.target, sorted(r.headers), r.body) for r in server.seen]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("source", ["mitmproxy.har", "v1.3-gzip.gor.gz", "nginx-combined.log"])
def test_what_is_written_reads_back_the_same(tmp_path, source, name):
    written = scrub(CAPTURES / source, tmp_path / name, "--keep", "*")
    assert listed(written)["requests"] == listed(CAPTURES / source)["requests"]


@pytest.mark.parametrize("name", ["out.har", "out.gor"])
def test_binary_bodies_and_odd_targets_replay_the_same(tmp_path, name):
    head = b"PUT /\xe9#x HTTP/1.1\r\nHost: a\r\nX-Name: \xff\r\nContent-Length: 256\r\n\r\n"
    (tmp_path / "in.gor").write_bytes(gor_record(1, head + bytes(range(256))))
    _, [request] = as_replayed(scrub(tmp_path / "in.gor", tmp_path / name))
    assert (request[1], request[3]) == ("/\xe9#x", bytes(range(256)))
    assert ("X-Name", "\xff") in request[2]


@pytest.mark.parametrize("name", ["written-v1.har", "written-v1.gor"])
def test_the_first_layout_still_reads(name):
    assert listed(CAPTURES / name) == listed(CAPTURES / "mitmproxy.har")


def test_no_secret_is_left_and_the_result_draws_no_warning(tmp_path):
    zipped = gzip.compress(b'{"password": "SECRET1"}').decode("latin-1")
    capture = write_har(
        tmp_path,
        entry(url="http://me:SECRET0@shop.test/a?api_key=SECRET1&email=SECRET2&page=2"),
        entry(headers={"Cookie": "s=SECRET3", "Referer": "http://a/?token=SECRET1"}),
        entry("POST", headers={"Content-Encoding": "gzip"}, body=zipped),
        entry("POST", headers={"Content-Encoding": "br", "Content-Length": "7"}, body="SECRET4"),
        entry() | {"response": {"status": 200, "content": {"text": "SECRET5"}}},
    )
    scrub(capture, capture, "--field", "email")
    assert "SECRET" not in capture.read_text()
    assert len(json.loads(capture.read_text())["log"]["entries"]) == 5
    summary, requests = as_replayed(capture)
    assert requests[0][1] == "/a?api_key=scrubbed-1&email=scrubbed-2&page=2"
    assert gzip.decompress(requests[2][3]) == b'{"password": "scrubbed-1"}'
    assert summary["reasons"] == {"body not in the capture": 1}
    assert not any("secret" in warning for warning in summary["warnings"])


def test_a_long_secret_goes_wherever_it_occurs(tmp_path):
    secret = "a-long-SECRET-value"
    capture = write_har(
        tmp_path, entry(url=f"/s/{secret}?t={secret}"), entry(headers={"X-Api-Key": secret})
    )
    assert targets(listed(scrub(capture, capture)))[0] == "/s/scrubbed-1?t=scrubbed-1"


def test_addresses_are_replaced_consistently_on_request_and_listed_otherwise(tmp_path):
    agent = "Chrome/120.0.6099.1 Mobile/10.1.2.3"
    headers = {"X-Forwarded-For": "203.0.113.7, 2a00:1450::200e", "User-Agent": agent}
    capture = write_har(
        tmp_path,
        entry(url="/users/Ann%40shop.test?ip=203.0.113.7", headers=headers),
        entry("POST", body='{"to": "Ann <ann@shop.test>", "cc": "bob@shop.test"}'),
    )
    left = profduel("traffic", "scrub", capture).stderr
    assert "--emails replaces: 3" in left and "--ip-addresses replaces: 2" in left
    done = profduel("traffic", "scrub", capture, "--emails", "--ip-addresses", "-o", capture)
    assert "left in the file" not in done.stderr
    _, (first, second) = as_replayed(capture)
    assert first[1] == "/users/scrubbed-1@example.com?ip=198.18.0.2"
    assert {("X-Forwarded-For", "198.18.0.2, 2001:db8:5c::0:3"), ("User-Agent", agent)} < {
        *first[2]
    }
    assert json.loads(second[3]) == {
        "to": "Ann <scrubbed-1@example.com>",
        "cc": "scrubbed-4@example.com",
    }


def test_what_still_looks_secret_is_listed_by_place_and_not_by_value(tmp_path):
    value = "k3J9xP2mQ7vL4zR8"
    headers = {"X-Blob": value, "traceparent": value, "x-token-bin": "aHVudGVyMg=="}
    capture = write_har(tmp_path, entry(url=f"/share/{value}?page=2", headers=headers))
    lines = profduel("traffic", "scrub", capture).stderr.splitlines()
    assert [line.strip() for line in lines[-2:]] == [
        "random-looking path segments after 'share/': 1",
        "random-looking values of 'x-blob', which --field replaces: 1",
    ]


def test_uploaded_files_keep_their_size_and_nothing_else(tmp_path):
    head = '--b\r\nContent-Disposition: form-data; name="cv"; filename="a.txt"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    capture = write_har(
        tmp_path,
        entry("POST", headers=form, body=head + "PRIVATE\r\n--b--\r\n"),
        entry("PUT", headers={"Content-Type": "application/pdf"}, body="%PDF PRIVATE"),
    )
    done = profduel("traffic", "scrub", capture, "-o", tmp_path / "out.har")
    assert "uploaded files overwritten: 2" in done.stderr
    bodies = [request[3].decode() for request in as_replayed(tmp_path / "out.har")[1]]
    assert bodies == [head + "xxxxxxx\r\n--b--\r\n", "x" * 12]
    assert profduel("traffic", "scrub", capture, "--keep-files").stdout.count("PRIVATE") == 2


def test_a_limit_keeps_the_mix_of_routes_over_the_whole_capture(tmp_path):
    routes = ["items"] * 16 + ["users"] * 3 + ["orders"]
    line = '::1 - - [01/May/2024:10:00:00 +0000] "GET /%s/%d HTTP/1.1" 200 5\n'
    (tmp_path / "big.log").write_text("".join(line % (routes[n % 20], n) for n in range(60000)))
    kept = targets(listed(scrub(tmp_path / "big.log", tmp_path / "out.har", "--limit", 200)))
    numbers = [int(target.split("/")[2]) for target in kept]
    mix = collections.Counter(target.split("/")[1] for target in kept)
    assert mix == {"items": 160, "users": 30, "orders": 10}
    assert numbers == sorted(numbers) and 70 < sum(number < 30000 for number in numbers) < 130
    assert len({number % 20 for number in numbers}) == 20


def test_a_failed_scrub_leaves_the_old_file(tmp_path):
    (tmp_path / "out.har").write_text("old")
    profduel("traffic", "scrub", tmp_path / "missing", "-o", tmp_path / "out.har", code=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def fetch(client, target="/", method="GET", **options):
    client.request(method, target, **options)
    response = client.getresponse()
    return response.status, response.read()


def test_the_proxy_passes_traffic_on_and_records_it_scrubbed(tmp_path):
    upload, headers = bytes(range(256)) * 4000, {"Authorization": "Bearer SECRET"}
    with (
        serving(lambda handler, request: handler.reply(201, request.body)) as server,
        capturing(server.url, tmp_path / "out.har", "--limit", 3) as (proxy, client),
    ):
        assert client.host == "127.0.0.1"
        assert fetch(client, "//a/../b?", "HEAD", headers=headers) == (201, b"")
        assert fetch(client, "/chunks", "POST", body=iter([b"ab", b"c"])) == (201, b"abc")
        assert fetch(client, "/last", "PUT", body=upload) == (201, upload)
        assert proxy.wait(30) == 0
    assert server.seen[0].header("Authorization") == "Bearer SECRET"
    assert "SECRET" not in (tmp_path / "out.har").read_text()
    assert {request["status"] for request in listed(tmp_path / "out.har")["requests"]} == {201}
    assert [(request[1], request[3]) for request in as_replayed(tmp_path / "out.har")[1]] == [
        (request.target, request.body) for request in server.seen
    ]


@pytest.mark.parametrize(
    ("name", "stop"), [*((name, signal.SIGKILL) for name in NAMES), ("out.har", signal.SIGINT)]
)
def test_a_stopped_or_killed_proxy_leaves_a_readable_file(tmp_path, name, stop):
    with serving() as server, capturing(server.url, tmp_path / name) as (proxy, client):
        for number in range(5):
            fetch(client, f"/{number}")
        proxy.send_signal(stop)
        assert proxy.wait(30) == (0 if stop == signal.SIGINT else -stop)
    assert targets(listed(tmp_path / name)) == [f"/{number}" for number in range(5)]
    if name == "out.har":
        assert len(json.loads((tmp_path / name).read_text())["log"]["entries"]) == 5


def test_the_proxy_stops_at_a_size(tmp_path):
    output = tmp_path / "out.har"
    with serving() as server, capturing(server.url, output, "--max-size", 3000) as (proxy, client):
        for _ in range(2):
            assert fetch(client, "/" + "x" * 1500) == (200, b"ok")
        assert proxy.wait(30) == 0
    assert len(listed(output)["requests"]) == 1 and output.stat().st_size <= 3000


def test_the_proxy_stops_at_a_time_and_replaces_no_file(tmp_path):
    command = "traffic", "capture", "--url", f"http://127.0.0.1:{free_port()}", "-o", tmp_path / "a"
    assert "0 written" in profduel(*command, "--duration", "50ms", code=2).stderr
    assert "exists already" in profduel(*command, code=2).stderr


def test_kept_secrets_are_private_even_where_a_public_file_is_replaced(tmp_path):
    output = tmp_path / "out.har"
    output.write_text("an older capture")
    output.chmod(0o644)
    with capturing(f"http://127.0.0.1:{free_port()}", output, "--keep-secrets", "--force"):
        assert output.stat().st_mode & 0o777 == 0o600


def test_a_dead_service_is_a_502_and_a_warning(tmp_path):
    with capturing(f"http://127.0.0.1:{free_port()}", tmp_path / "out.har") as (proxy, client):
        assert fetch(client) == (502, b"")
        assert "cannot connect" in proxy.stderr.readline()


def test_an_upgraded_connection_passes_through_unrecorded(tmp_path):
    def echo(handler, _):
        handler.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        handler.wfile.write(handler.rfile.read(4))
        handler.close_connection = True

    with serving(echo) as server, capturing(server.url, tmp_path / "out.har") as (proxy, client):
        with socket.create_connection((client.host, client.port), 30) as raw:
            raw.sendall(b"GET /live HTTP/1.1\r\nUpgrade: websocket\r\n\r\n\x81\x02hi")
            assert raw.makefile("rb").read().endswith(b"\r\n\r\n\x81\x02hi")
        proxy.terminate()
        assert "1 skipped" in proxy.stderr.read()


def responses_in(har):
    return [(e["response"], e["time"]) for e in json.loads(har.read_text())["log"]["entries"]]


def test_the_proxy_records_responses_decoded_and_scrubbed(tmp_path):
    def respond(handler, request):
        if request.target == "/until-closed":
            handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nthe end")
            handler.close_connection = True
            return
        headers = ("Content-Encoding", "gzip"), ("Set-Cookie", "s=SECRET; Path=/")
        handler.reply(200, gzip.compress(b'{"cents": 5, "token": "SECRET"}'), headers)

    output = tmp_path / "out.har"
    with (
        serving(respond) as server,
        capturing(server.url, output, "--responses", "--limit", 2) as (proxy, client),
    ):
        fetch(client, "/quote")
        fetch(client, "/until-closed")
        assert proxy.wait(30) == 0
    (quote, latency_ms), (last, _) = responses_in(output)
    assert quote["content"]["text"] == '{"cents": 5, "token": "scrubbed-1"}'
    assert {"name": "Set-Cookie", "value": "s=scrubbed-1; Path=/"} in quote["headers"]
    assert latency_ms > 0 and last["content"]["text"] == "the end"


@pytest.mark.parametrize("source", ["mitmproxy.har", "v1.3-responses.gor", "curl-keepalive.pcap"])
def test_kept_responses_survive_both_formats(tmp_path, source):
    flags = "--responses", "--keep", "*"
    direct = responses_in(scrub(CAPTURES / source, tmp_path / "a.har", *flags))
    gor = scrub(CAPTURES / source, tmp_path / "b.gor", *flags)
    assert responses_in(scrub(gor, tmp_path / "b.har", *flags)) == direct
    assert any(response["content"].get("text") and time > 0 for response, time in direct)
