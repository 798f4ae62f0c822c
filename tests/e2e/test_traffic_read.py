"""`traffic list`: every format, as its producers and people really leave it."""

import gzip
import json
import struct

import pytest
from harness import profduel
from traffic import CAPTURES, GOR_SEPARATOR, entry, gor_record, listed, targets, write_har

RECORDED = sorted(path.name.removesuffix(".expected.json") for path in CAPTURES.glob("*.json"))
GET = b"GET /%s HTTP/1.1\r\nHost: shop.test\r\n\r\n"
COMBINED = '10.0.0.1 - - [01/May/2024:%s] "%s" 200 5 "-" "agent"\n'


def list_bytes(folder, content):
    (folder / "capture").write_bytes(content.encode() if isinstance(content, str) else content)
    return listed(folder / "capture")


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_captures_read_as_expected(name):
    expected = json.loads((CAPTURES / f"{name}.expected.json").read_text())
    listing = listed(CAPTURES / name)
    assert listing["skipped"] == expected["skipped"]
    for got, wanted in zip(listing["requests"], expected["requests"], strict=True):
        assert got == got | {key: value for key, value in wanted.items() if value is not None}


@pytest.mark.parametrize("name", ["mitmproxy.har", "nginx-combined.log", "caddy-json.log"])
@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n\n" + data.replace(b"\n", b"\n \n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.rstrip(),
        gzip.compress,
    ],
    ids=["bom", "crlf", "blank-lines", "cr", "no-final-newline", "gzip"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, change):
    assert list_bytes(tmp_path, change((CAPTURES / name).read_bytes())) == listed(CAPTURES / name)


def test_packets_can_be_gzipped_and_piped():
    piped = gzip.compress((CAPTURES / "split-segments.pcapng").read_bytes())
    assert listed("-", input=piped, text=False) == listed(CAPTURES / "split-segments.pcapng")


def test_files_and_folders_merge_by_time_with_zones_applied(tmp_path):
    (tmp_path / "a.log").write_text(COMBINED % ("09:30:00 -0100", "GET /late HTTP/1.1"))
    (tmp_path / "b.log").write_text(COMBINED % ("11:00:00 +0200", "GET /early HTTP/1.1"))
    (tmp_path / "rotated.log").touch()
    write_har(tmp_path, entry(url="/middle"))
    assert targets(listed(tmp_path)) == ["/early", "/middle", "/late"]


def test_gor_without_a_final_separator_keeps_its_last_request(tmp_path):
    content = gor_record(1, GET % b"a") + gor_record(2, GET % b"b")
    listing = list_bytes(tmp_path, content.removesuffix(GOR_SEPARATOR))
    assert (targets(listing), listing["skipped"]) == (["/a", "/b"], 0)


@pytest.mark.parametrize(
    "corrupt",
    [
        b"\x00\xffgarbage" + GOR_SEPARATOR,
        b"1 abc\n" + GET % b"no-time" + GOR_SEPARATOR,
        gor_record(2, b"not http\r\n" + GET % b"inside"),
        gor_record(2, b"GET /half HTTP/1.1\r\nHos"),
    ],
)
def test_a_corrupt_gor_record_is_skipped_and_counted(tmp_path, corrupt):
    listing = list_bytes(tmp_path, gor_record(1, GET % b"a") + corrupt + gor_record(3, GET % b"b"))
    assert (targets(listing), listing["reasons"]) == (["/a", "/b"], {"corrupt record": 1})


def test_gor_bodies_that_are_cut_are_lost_and_those_with_a_separator_are_not(tmp_path):
    post = b"POST / HTTP/1.1\r\nContent-Length: 20\r\n\r\n"
    content = gor_record(1, post + b"abc") + gor_record(2, post + b"abc" + GOR_SEPARATOR + b"def")
    listing = list_bytes(tmp_path, content)
    assert [request["body_bytes"] for request in listing["requests"]] == [None, 20]


def test_a_gor_response_gives_its_status_even_if_it_was_written_first(tmp_path):
    response = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 404 Not Found\r\n\r\n"
    listing = list_bytes(tmp_path, gor_record(1, response, kind=2) + gor_record(1, GET % b"a"))
    assert listing["requests"][0]["status"] == 404


def test_a_cut_gzip_stream_is_read_as_far_as_it_goes(tmp_path):
    whole = gor_record(1, GET % b"a") + gor_record(2, GET % b"b")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(whole, compresslevel=0)[:-40])
    done = profduel("traffic", "list", tmp_path / "cut.gz")
    assert "cut short" in done.stderr
    assert "2 requests read, 1 skipped, 0 filtered, 1 listed (cut off: 1)" in done.stderr


@pytest.mark.parametrize(
    "line", [r"\x16\x03\x01", "-", r"GET /a\x0D\x0AHost:x HTTP/1.1", r"GET /a\x00 HTTP/1.1"]
)
def test_a_log_line_without_a_sendable_request_is_skipped_and_counted(tmp_path, line):
    content = "".join(COMBINED % ("10:00:00 +0000", text) for text in [line, "GET /a HTTP/1.1"])
    listing = list_bytes(tmp_path, content)
    assert (targets(listing), listing["reasons"]) == (["/a"], {"malformed request line": 1})


LOG_LINES = {
    "envoy": '[2024-05-01T10:00:00.310Z] "POST /a?b=1 HTTP/2" 204 - 0 0 226 100 "10.0.35.28" '
    '"agent" "cc21d9b0" "shop.test" "10.0.2.1:80"',
    "istio": '[2024-05-01T10:00:00.310Z] "POST /a?b=1 HTTP/1.1" 204 - via_upstream - "-" 0 135 4 4 '
    '"-" "agent" "84961386" "shop.test" "10.44.1.27:80" outbound|80||shop 10.44.1.23:37652',
    "envoy-json": '{"start_time":"2024-05-01T10:00:00.310Z","method":"POST","path":"/a?b=1",'
    '"authority":"shop.test","response_code":204,"bytes_received":0,"upstream_host":"10.0.0.1"}',
    "uri-and-args": '{"time_local":"01/May/2024:10:00:00 +0000","method":"POST","uri":"/a",'
    '"args":"b=1","host":"shop.test","status":"204","content_length":"0"}',
    "request-line": '{"request":"POST /a?b=1 HTTP/1.1","vhost":"shop.test","status":204,'
    '"content_length":0}',
    "nested": '{"httpRequest":{"requestMethod":"POST","requestUrl":"https://shop.test/a?b=1",'
    '"status":204,"headers":{"content-length":"0"}}}',
}


@pytest.mark.parametrize("name", LOG_LINES)
@pytest.mark.parametrize(
    "wrap",
    [
        str,
        lambda line: json.dumps({"log": line + "\n"}),
        "2024-05-01T10:00:01.5Z stdout F {}".format,
    ],
    ids=["plain", "docker", "cri"],
)
def test_log_formats(tmp_path, name, wrap):
    assert list_bytes(tmp_path, wrap(LOG_LINES[name]))["requests"] == [
        {"method": "POST", "target": "/a?b=1", "host": "shop.test", "body_bytes": 0, "status": 204}
    ]


@pytest.mark.parametrize(
    "line",
    [
        'INFO:     127.0.0.1:5000 - "GET /a HTTP/1.1" 204 No Content',
        '10.0.0.1 [2024-05-01T10:00:00+02:00] "shop.test" "GET /a HTTP/1.1" 204 0.003',
        'May  1 10:00:00 web nginx: ::1 - - [01/May/2024:10:00:00 +0000] "GET /a HTTP/2.0" 204 0',
    ],
)
def test_custom_text_logs(tmp_path, line):
    error = '2024/05/01 10:00:00 [error] 7#7: *1 failed, request: "GET /b HTTP/1.1", host: "a"'
    listing = list_bytes(tmp_path, f"{error}\n{line}\n")
    assert [(r["target"], r["status"]) for r in listing["requests"]] == [("/a", 204)]
    assert listing["reasons"] == {"not an access log line": 1}


def test_load_balancer_log(tmp_path):
    line = (
        "https 2024-05-01T10:00:00.186641Z app/shop/50dc 10.0.0.9:2817 10.0.0.1:80 0.086 0.048 "
        '0.037 201 201 90 57 "PUT https://shop.test:443/a HTTP/1.1" "agent" - - arn "Root=1"\n'
    )
    assert list_bytes(tmp_path, line)["requests"] == [
        {
            "method": "PUT",
            "target": "/a",
            "host": "shop.test:443",
            "body_bytes": None,
            "status": 201,
        }
    ]


def test_a_cut_har_keeps_its_whole_entries(tmp_path):
    whole = write_har(tmp_path, entry(url="/a#top"), entry(url="/b")).read_bytes()
    listing = list_bytes(tmp_path, whole[:-30])
    assert (targets(listing), listing["reasons"]) == (["/a"], {"cut off": 1})


def pcap(*segments):
    """Raw IPv4 packets from one client port: (sequence number, flags, payload)."""
    content = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    for number, (sequence, flags, payload) in enumerate(segments, 1):
        packet = struct.pack(">BxH5xB2xII", 0x45, 40 + len(payload), 6, 1, 2)
        packet += struct.pack(">HHI4xBB6x", 5000, 81, sequence % 2**32, 0x50, flags) + payload
        content += struct.pack("<IIII", 1, number, len(packet), len(packet)) + packet
    return content


def test_packets_survive_wrapping_numbers_a_lost_segment_and_a_reused_port(tmp_path):
    syn, start = 2, 2**32 - 10
    post = b"POST /lost HTTP/1.1\r\nContent-Length: 9\r\n\r\n"
    content = pcap(
        (start - 1, syn, b""),
        (start, 0, post),
        (start + len(post) + 9, 0, GET % b"after"),
        (777, syn, b""),
        (778, 0, GET % b"anew"),
    )
    requests = list_bytes(tmp_path, content)["requests"]
    assert [(request["target"], request["body_bytes"]) for request in requests] == [
        ("/lost", None),
        ("/after", 0),
        ("/anew", 0),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"hello\n", "known formats"),
        (b"", "holds no requests"),
        (b'{"log": {"entries": [{"request": {} oops}]}}', "not valid JSON at byte 36"),
        (b"\xd4\xc3\xb2\xa1\x02", "packet capture is broken"),
    ],
)
def test_a_file_that_is_no_capture_is_an_error(tmp_path, content, words):
    (tmp_path / "bad").write_bytes(content)
    done = profduel("traffic", "list", tmp_path / "bad", code=2)
    assert words in done.stderr and "bad'" in done.stderr and not done.stdout


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_listing_holds_no_workflow_command(tmp_path, output):
    target = "/a##[error]b"
    (tmp_path / "log").write_text(COMBINED % ("12:00:00 +0000", f"GET {target} HTTP/1.1"))
    listing = profduel("traffic", "list", tmp_path / "log", "--format", output).stdout
    assert "error]b" in listing and "##[" not in listing
    assert output == "text" or json.loads(listing)["requests"][0]["target"] == target
