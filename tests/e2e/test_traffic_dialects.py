"""Logs, HARs and packets that keep a field in an unusual place must not lose it."""

import json
import struct

import pytest
from harness import profduel
from traffic import entry, ethernet, ip_packet, listed, tcp_packets, write_har, write_pcap

CLOUDFRONT_FIELDS = (
    "date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) "
    "cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header"
)
CLOUDFRONT = "\t".join(
    [
        "2024-05-01",
        "10:00:00",
        "FRA2",
        "200",
        "10.0.0.1",
        "GET",
        "d1.cloudfront.net",
        "/cart",
        "404",
        "-",
        "a%20b",
        "id=1",
        "-",
        "Miss",
        "x",
        "shop.test",
        "https",
    ]
)
IIS = "2024-05-01 10:00:00 10.0.0.2 GET /cart id=1 80 - 10.0.0.1 a+b - 404 0 2 15"
HAPROXY = (
    "May  1 10:00:00 lb haproxy[1]: 10.0.0.1:4000 [01/May/2024:10:00:00.127] fe~ be/s1 0/0/0/3/3 "
    '404 200 - - ---- 1/1/0/0/0 0/0 %s"GET /cart?id=1 HTTP/1.1"'
)
TIME = "2024-05-01T10:00:00Z"
LOGS = {
    "cloudfront": f"#Version: 1.0\n#Fields: {CLOUDFRONT_FIELDS} cs-protocol\n{CLOUDFRONT}",
    "cloudfront-without-header": CLOUDFRONT,
    "iis-with-changed-columns": "#Fields: date time cs-method\n#Date: 2024-05-01\n"
    "#Fields: date time sc-status cs-host cs-uri-query cs-uri-stem cs-method\n"
    "2024-05-01 10:00:00 404 shop.test id=1 /cart GET",
    "tomcat": "#Fields: date time cs-method cs-uri sc-status cs(User-Agent) cs(Host)\n"
    '2024-05-01 10:00:00 GET /cart?id=1 404 "a b" "shop.test"',
    "haproxy": HAPROXY % "{shop.test|a b} ",
    "status-first": '[01/May/2024:10:00:00 +0000] shop.test 404 "GET /cart?id=1 HTTP/1.1"',
    "labels": '[01/May/2024:10:00:00 +0000] "GET /cart?id=1 HTTP/1.1" n=200 status=404 '
    'host="shop.test"',
    "logfmt": f'app[router]: time={TIME} method=GET path="/cart?id=1" host=shop.test status=404',
    "ltsv": "time:[01/May/2024:10:00:00 +0000]\treq:GET /cart?id=1 HTTP/1.1\tstatus:404"
    "\tvhost:shop.test",
    "envoy-gateway": {
        ":authority": "shop.test",
        "method": "GET",
        "response_code": 404,
        "start_time": TIME,
        "x-envoy-origin-path": "/cart?id=1",
    },
    "cloudflare": {
        "ClientRequestHost": "shop.test",
        "ClientRequestMethod": "GET",
        "ClientRequestURI": "/cart?id=1",
        "OriginResponseStatus": 200,
        "EdgeResponseStatus": 404,
        "EdgeStartTimestamp": TIME,
    },
    "azure": {
        "timeStamp": TIME,
        "properties": {
            "httpMethod": "GET",
            "requestUri": "/cart",
            "requestQuery": "id=1",
            "httpStatus": 404.0,
            "originalHost": "shop.test",
        },
    },
    "nested-with-a-level": {
        "@timestamp": TIME,
        "status": "info",
        "url": {"original": "/cart?id=1", "domain": "shop.test"},
        "http": {"request": {"method": "GET"}, "response": {"status_code": 404}},
    },
    "query-as-an-object": {
        "time": TIME,
        "req": {"method": "GET", "path": "/cart", "query": {"id": "1"}, "host": "shop.test"},
        "res": {"statusCode": "404 Not Found"},
    },
    "own-prefix": {
        "my_time": TIME,
        "my_method": "GET",
        "my_uri": "/cart",
        "my_query": "id=1",
        "my_status": "404",
        "host": "shop.test",
    },
}


def read_back(folder, capture):
    """The first entry as `scrub` writes it, which shows more than a listing does."""
    if not isinstance(capture, str):
        capture = json.dumps(capture)
    (folder / "in").write_text(capture + "\n")
    done = profduel("traffic", "scrub", folder / "in", "--keep", "*")
    assert " 0 skipped" in done.stderr
    first = json.loads(done.stdout)["log"]["entries"][0]
    return first, {header["name"]: header["value"] for header in first["request"]["headers"]}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_keeps_its_target_host_status_and_time(tmp_path, name):
    first, _ = read_back(tmp_path, LOGS[name])
    assert first["request"]["method"] == "GET" and first["response"]["status"] == 404
    assert first["request"]["url"] == "http://shop.test/cart?id=1"
    assert first["startedDateTime"].startswith("2024-05-01T10:00:00")


@pytest.mark.parametrize(
    ("line", "target"),
    [
        (CLOUDFRONT.replace("/cart", "/a%2520b"), "/a%20b?id=1"),
        (IIS.replace("/cart", "/a+b/é").replace("id=1", "q=x+y"), "/a%20b/%C3%A9?q=x+y"),
    ],
)
def test_the_escapes_of_cloudfront_and_iis_are_undone(tmp_path, line, target):
    first, headers = read_back(tmp_path, line)
    assert first["request"]["url"].endswith(target) and headers["User-Agent"] == "a b"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (HAPROXY.replace(" 404 ", " -1 ") % "", 0),
        ('::1 - - [01/May/2024:10:00:00 +0000] "GET /cart?id=1 HTTP/1.1" - 404', 0),
        ('::1 - - [01/May/2024 10:00:00] "\x1b[33mGET /cart?id=1 HTTP/1.1\x1b[0m" 404 -', 404),
    ],
)
def test_a_size_is_not_taken_for_the_status(tmp_path, line, status):
    first, _ = read_back(tmp_path, line)
    assert first["response"]["status"] == status and first["request"]["url"].endswith("/cart?id=1")


def har_with(status=200, **request):
    first = entry(status=status)
    first["request"] |= request
    return {"log": {"version": "1.2", "entries": [first]}}


def pairs(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


@pytest.mark.parametrize(
    ("url", "query", "target"),
    [
        ("/a", pairs(q="red shoes", n=2), "/a?q=red+shoes&n=2"),
        ("/a?q=1", pairs(q="1", n="2"), "/a?q=1&n=2"),
        ("/a?q%5B%5D=x%20y&", [{"name": "q[]", "value": "x y"}], "/a?q%5B%5D=x%20y&"),
    ],
)
def test_parameters_that_only_the_list_has_join_the_target(tmp_path, url, query, target):
    first, _ = read_back(tmp_path, har_with(url=f"http://a{url}", queryString=query))
    assert first["request"]["url"] == f"http://a{target}"


def test_a_har_of_an_api_client_keeps_its_cookies_headers_and_form(tmp_path):
    form = {"mimeType": "multipart/form-data", "params": pairs(a="1")}
    har = har_with(201.0, method="post", cookies=pairs(s="1"), headers={"X-A": 1}, postData=form)
    first, headers = read_back(tmp_path, har)
    assert (first["request"]["method"], first["response"]["status"]) == ("POST", 201)
    assert (headers["Cookie"], headers["X-A"]) == ("s=1", "1")
    boundary = headers["Content-Type"].split("boundary=")[1]
    assert first["request"]["postData"]["text"].endswith(f'"a"\r\n\r\n1\r\n--{boundary}--\r\n')


@pytest.mark.parametrize("body", [{"text": {"a": 1}}, {"mimeType": "multipart/form-data"}])
def test_a_body_that_a_har_does_not_hold_is_lost_and_not_empty(tmp_path, body):
    [request] = listed(write_har(tmp_path, entry("POST", body=body)))["requests"]
    assert request["body_bytes"] is None


def udp(port, payload):
    return ethernet(
        ip_packet(17, struct.pack(">HHHH", 9, port, 8 + len(payload), 0) + payload, 8, 9)
    )


def gre(flags, protocol, payload):
    return ethernet(ip_packet(47, struct.pack(">HH", flags, protocol) + payload, 8, 9))


TUNNELS = {
    "vxlan": lambda ip: udp(4789, b"\x08" + bytes(7) + ethernet(ip)),
    "vxlan-of-linux": lambda ip: udp(8472, b"\x08" + bytes(7) + ethernet(ip)),
    "geneve": lambda ip: udp(6081, b"\x01\x00\x65\x58" + bytes(8) + ethernet(ip)),
    "geneve-of-ip": lambda ip: udp(6081, b"\x00\x00\x08\x00" + bytes(4) + ip),
    "gtp": lambda ip: udp(2152, b"\x34\xff" + bytes(9) + b"\x85\x01\x00\x00\x00" + ip),
    "gre": lambda ip: gre(0x2000, 0x0800, bytes(4) + ip),
    "erspan-2": lambda ip: gre(0x1000, 0x88BE, bytes(12) + ethernet(ip)),
    "erspan-3": lambda ip: gre(0x1000, 0x22EB, bytes(16) + ethernet(ip)),
    "ip-in-ip": lambda ip: ethernet(ip_packet(4, ip, 8, 9)),
    "mpls": lambda ip: ethernet(b"\0\0\0\x40\0\0\x01\x40" + ip, 0x8847),
    "pppoe": lambda ip: ethernet(b"\x11" + bytes(6) + b"\x21" + ip, 0x8864),
}


@pytest.mark.parametrize("name", TUNNELS)
def test_http_is_read_inside_a_tunnel(tmp_path, name):
    packets = tcp_packets(b"GET /cart HTTP/1.1\r\n\r\n", b"HTTP/1.1 204 No Content\r\n\r\n")
    [request] = listed(write_pcap(tmp_path / "a", map(TUNNELS[name], packets), 1))["requests"]
    assert (request["target"], request["status"]) == ("/cart", 204)
