"""Values that flow from a response to later requests: ids, tokens, cookies and CSRF fields."""

import collections
import gzip
import itertools
import json
import secrets
import urllib.parse
import uuid

import pytest
from harness import profduel, profduel_json
from traffic import (
    CAPTURES,
    capturing,
    entry,
    gor_record,
    listed,
    serving,
    tcp_packets,
    write_har,
    write_pcap,
)

PASSWORD = "correct-horse-battery"
FIELDS = f"writes: true\nfields:\n  password: {PASSWORD}\n"
JSON = {"Content-Type": "application/json"}


class Shop:
    """Makes up its own tokens and ids, and refuses any other. It notes who made each order."""

    def __init__(self, first_id=1):
        self.serials = itertools.count(first_id)
        self.tokens, self.forms, self.sessions, self.orders, self.notes = {}, {}, {}, {}, set()
        self.buyers = []

    def __call__(self, handler, request):
        status, body, headers = self.answer(request, request.target.strip("/").split("/"))
        if "gzip" in (request.header("Accept-Encoding") or ""):
            body, headers = gzip.compress(body.encode()), [*headers, ("Content-Encoding", "gzip")]
        handler.reply(status, body if isinstance(body, bytes) else body.encode(), headers)

    def answer(self, request, path):
        if path[0] in ("form", "notes"):
            return self.answer_browser(request, path)
        body = json.loads(request.body or "{}")
        if path == ["login"] and body["password"] == PASSWORD:
            token = secrets.token_hex(16)
            self.tokens[token] = body["email"]
            return 200, json.dumps({"refresh_token": secrets.token_hex(16), "token": token}), []
        user = self.tokens.get((request.header("Authorization") or "").removeprefix("JWT "))
        if not user:
            return 401, "", []
        if path == ["orders"]:
            order = str(uuid.uuid4())
            self.orders[order] = user
            self.buyers.append(user)
            return 201, json.dumps({"id": order}), []
        order = body["orderId"] if path == ["payments"] else path[1]
        if self.orders.get(order) != user:
            return 404, "", []
        if path == ["payments"]:
            del self.orders[order]
        return 200, "{}", []

    def answer_browser(self, request, path):
        cookie = (request.header("Cookie") or "").removeprefix("sessionid=")
        form = dict(urllib.parse.parse_qsl(request.body.decode()))
        if path == ["form"] and request.method == "GET":
            cookie, token = secrets.token_hex(16), secrets.token_hex(8) + "+/="
            self.forms[cookie] = token
            page = f'<input type=hidden name="check" value="{token.replace("+", "&#x2B;")}">'
            headers = [("Content-Type", "text/html"), ("Set-Cookie", f"sessionid={cookie}; Path=/")]
            return 200, page, headers
        if path == ["form"] and self.forms.get(cookie, 0) == form["check"]:
            self.sessions[cookie] = True
            return 200, "", []
        if cookie not in self.sessions:
            return 403, "", []
        if path == ["notes"]:
            self.notes.add(note := str(next(self.serials)))
            return 302, "", [("Location", f"/notes/{note}/")]
        return (200 if path[1] in self.notes else 404), "", []


def send(client, method, target, body=None, headers=None):
    client.request(method, target, body, headers or {})
    response = client.getresponse()
    text = response.read()
    assert response.status < 400
    return response, (gzip.decompress(text) if text[:2] == b"\x1f\x8b" else text).decode()


def buy(client, user):
    login = json.dumps({"email": f"user{user}@shop.test", "password": PASSWORD})
    _, reply = send(client, "POST", "/login", login, JSON | {"Accept-Encoding": "gzip"})
    headers = JSON | {"Authorization": "JWT " + json.loads(reply)["token"]}
    order = json.loads(send(client, "POST", "/orders", "{}", headers)[1])["id"]
    send(client, "GET", f"/orders/{order}", None, headers)
    send(client, "POST", "/payments", json.dumps({"orderId": order}), headers)


def browse(client):
    response, page = send(client, "GET", "/form")
    token = page.split('value="')[1].split('"')[0].replace("&#x2B;", "+")
    headers = {
        "Cookie": response.getheader("Set-Cookie").split(";")[0],
        "Content-Type": "application/x-www-form-urlencoded",
    }
    send(client, "POST", "/form", urllib.parse.urlencode({"check": token}), headers)
    response, _ = send(client, "POST", "/notes", "text=1", headers)
    send(client, "GET", response.getheader("Location"), None, headers)


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    """Six users of each kind, 48 requests in all, and the shop that served them."""
    path, shop = tmp_path_factory.mktemp("links") / "shop.har", Shop()
    with serving(shop) as server, capturing(server.url, path, "--limit", 48) as (proxy, client):
        for user in range(6):
            buy(client, user)
            browse(client)
        assert proxy.wait(30) == 0
    return path, shop


def replay(folder, capture, config, *flags, respond=None, code=0):
    (folder / ".profduel.yml").write_text(config)
    with serving(respond or Shop(first_id=500)) as server:
        flags = capture, "--url", server.url, "--config", folder / ".profduel.yml", *flags
        return profduel_json("traffic", "replay", *flags, code=code), server


def test_a_capture_keeps_the_links_and_none_of_the_secrets(captured):
    path, shop = captured
    text = path.read_text()
    assert not [s for s in [PASSWORD, *shop.tokens, *shop.sessions] if s in text]
    token, cookie = {"header:authorization": "json:token"}, {"cookie:sessionid": "cookie:sessionid"}
    assert [request.get("links") for request in listed(path)["requests"][:8]] == [
        None,
        token,
        token | {"path:2": "json:id"},
        token | {"json:orderId": "json:id"},
        None,
        cookie | {"form:check": "html:check"},
        cookie,
        cookie | {"path:2": "header:location>path:2"},
    ]


@pytest.mark.parametrize("name", ["again.har", "again.gor"])
@pytest.mark.parametrize("extra", ["", "overlap_writes: true\n"])
def test_another_server_gets_its_own_values_on_every_pass(tmp_path, captured, name, extra):
    profduel("traffic", "scrub", captured[0], "-o", tmp_path / name)
    # Unordered writes may overtake the form that signs a session in, which no link shows.
    flags = ["--path", "/login", "--path", "/orders*"] if extra else []
    summary, server = replay(tmp_path, tmp_path / name, FIELDS + extra, "-n", 144, *flags)
    assert max(summary["statuses"]) < "400" and summary["answered"] == len(server.seen) == 144
    assert set(server.respond.buyers) == {f"user{n}@shop.test" for n in range(6)}


def test_scrubbed_users_become_the_numbered_users_of_the_config(tmp_path, captured):
    profduel("traffic", "scrub", captured[0], "--field", "email", "-o", tmp_path / "out.har")
    _, server = replay(tmp_path, tmp_path / "out.har", FIELDS + "  email: ci{7..10}@ci.test\n")
    assert server.respond.buyers == [f"ci{n}@ci.test" for n in (7, 8, 9, 10, 7, 8)]


def test_a_scrubbed_password_is_named_with_the_way_out(tmp_path, captured):
    summary, _ = replay(tmp_path, captured[0], "writes: true\n", "-c", 1, "-n", 8)
    warnings = "\n".join(summary["warnings"])
    assert "'password' is scrubbed" in warnings and "'fields'" in warnings
    assert "POST /login answered 401 without its 'json:token'" in warnings


@pytest.mark.parametrize("limit", [8, 22])
def test_a_limit_keeps_sessions_whole(tmp_path, captured, limit):
    profduel("traffic", "scrub", captured[0], "--limit", limit, "-o", tmp_path / "out.har")
    summary, _ = replay(tmp_path, tmp_path / "out.har", FIELDS)
    assert summary["answered"] == limit // 4 * 4 and max(summary["statuses"]) < "400"


def with_response(request, body, **headers):
    listed_headers = [{"name": name, "value": value} for name, value in headers.items()]
    request["response"] |= {"content": {"text": json.dumps(body)}, "headers": listed_headers}
    return request


def links_in(capture):
    return [request.get("links") for request in listed(capture)["requests"]]


def test_the_first_layout_of_links_still_reads():
    assert links_in(CAPTURES / "linked-v1.har")[7] == {
        "path:4": "header:location>path:4",
        "cookie:csrftoken": "cookie:csrftoken",
        "cookie:sessionid": "cookie:sessionid",
        "form:csrfmiddlewaretoken": "html:csrfmiddlewaretoken",
    }


def test_one_key_for_all_is_cut_between_what_belongs_together(tmp_path):
    key, entries = {"Authorization": "Bearer 1234567890"}, []
    for number in range(100):
        entries.append(with_response(entry("POST", "/carts", key, "{}", 201), {"id": number}))
        entries += [entry(url=f"/carts/{number}", headers=key), entry(url="/news", headers=key)]
    output = tmp_path / "out.har"
    profduel("traffic", "scrub", write_har(tmp_path, *entries), "--limit", 30, "-o", output)
    kept = [(r["method"], r["target"][:6]) for r in listed(output)["requests"]]
    assert set(collections.Counter(kept).values()) == {10}
    assert all(kept[n + 1] == ("GET", "/carts") for n, r in enumerate(kept) if r[0] == "POST")


def test_a_short_id_is_linked_only_under_its_own_noun(tmp_path):
    order = entry("POST", "/api/orders", JSON, '{"qty": 7, "productId": 3}', 201)
    query = {"query": "query Q($id: ID!) { order(id: $id) { total } }", "variables": {"id": 7}}
    capture = write_har(
        tmp_path,
        with_response(order, {"data": {"id": 7, "productId": 3, "total": 9}}),
        entry(url="/api/orders/7.json?page=7&order_id=7"),
        entry(url="/api/products/7"),
        entry(url="/api/products/3?total=9"),
        entry("POST", "/graphql", JSON, json.dumps(query)),
        with_response(entry(url="/api/users"), [{"id": 5}]),
        entry(url="/api/users/5"),
    )
    given = "json:data.id"
    assert links_in(capture) == [
        None,
        {"path:3": given, "query:order_id": given},
        None,
        None,
        {"json:variables.id": given},
        None,
        None,
    ]


def test_a_token_is_scrubbed_under_whatever_name_it_comes_back(tmp_path):
    login = with_response(entry("POST", "/login", body="{}"), {"access_token": "SECRET-0123456"})
    capture = write_har(tmp_path, login, entry(url="/feed?t=SECRET-0123456"))
    profduel("traffic", "scrub", capture, "-o", capture)
    assert "SECRET" not in capture.read_text()
    assert links_in(capture) == [None, {"query:t": "json:access_token"}]


MESSAGES = [
    b"POST /carts HTTP/1.1\r\nContent-Length: 0\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    b'9\r\n{"next": \r\n13\r\n"/pay?c=a1b2c3d4e"}\r\n0\r\n\r\n',
    b"GET /pay?c=a1b2c3d4e HTTP/1.1\r\n\r\n",
]


def test_links_are_found_in_goreplay_files_and_packets(tmp_path):
    records = gor_record(1, MESSAGES[0]), gor_record(1, MESSAGES[1], 2), gor_record(2, MESSAGES[2])
    (tmp_path / "a.gor").write_bytes(b"".join(records))
    (tmp_path / "early.gor").write_bytes(records[1] + records[0] + records[2])
    write_pcap(tmp_path / "a.pcap", tcp_packets(*MESSAGES))
    for name in "a.gor", "early.gor", "a.pcap":
        assert links_in(tmp_path / name) == [None, {"query:c": "json:next>query:c"}], name


def without_responses(folder):
    """A capture as the first release wrote it."""
    entries = []
    for user in range(3):
        headers, order = JSON | {"Authorization": f"JWT scrubbed-{user + 10}"}, uuid.uuid4()
        login = json.dumps({"email": f"scrubbed-{user + 2}", "password": "scrubbed-1"})
        entries += [
            entry("POST", "/login", JSON, login),
            entry("POST", "/orders", headers, "{}", 201),
            entry(url=f"/orders/{order}", headers=headers),
        ]
    return write_har(folder, *entries)


def test_links_are_inferred_where_the_capture_has_no_responses(tmp_path):
    summary, server = replay(tmp_path, without_responses(tmp_path), FIELDS)
    assert summary["statuses"] == {"200": 6, "201": 3} and len(set(server.respond.buyers)) == 3


def test_the_login_of_the_config_stands_in_for_scrubbed_ones(tmp_path):
    config = f"""
writes: true
login:
  path: /login
  body: '{{"email": "ci", "password": "{PASSWORD}"}}'
  token: token
  token_headers: {{Authorization: "JWT {{token}}"}}
"""
    summary, _ = replay(tmp_path, without_responses(tmp_path), config)
    assert summary["statuses"] == {"200": 6, "201": 3} and not summary["warnings"]


def test_the_config_states_links(tmp_path):
    def respond(handler, _):
        handler.reply(200, b'{"order": {"ref": "a b"}}', [("X-Cart", "mine")])

    capture = write_har(
        tmp_path,
        entry("POST", "/checkout", body="{}"),
        entry(url="/orders/abc/lines", headers={"x-cart": "theirs"}),
        entry(url="/orders/older"),
        entry(url="/users/abc"),
    )
    config = """
writes: true
links:
  /orders/{id}: POST /checkout json:order.ref
  header:X-Cart: POST /checkout header:X-Cart
"""
    _, server = replay(tmp_path, capture, config, "-c", 1, respond=respond)
    assert [r.target for r in server.seen[1:]] == [
        "/orders/a%20b/lines",
        "/orders/older",
        "/users/abc",
    ]
    assert server.seen[1].header("X-Cart") == "mine"


@pytest.mark.parametrize("line", ["/orders/{id}: POST /checkout", "orders: POST /a json:id"])
def test_a_misspelt_link_is_refused(tmp_path, line):
    (tmp_path / "c.yml").write_text(f"links:\n  {line}\n")
    with serving() as server:
        flags = "--url", server.url, "--config", tmp_path / "c.yml"
        done = profduel("traffic", "replay", write_har(tmp_path, entry()), *flags, code=2)
    assert "a place is json:FIELD" in done.stderr


def test_a_value_cannot_add_a_header(tmp_path):
    source = with_response(entry(url="/a"), {"ticket": "a1b2c3d4e5"})
    capture = write_har(tmp_path, source, entry(headers={"X-Ticket": "a1b2c3d4e5"}))
    reply = json.dumps({"ticket": "x\r\nX-Added: 1"}).encode()
    _, server = replay(tmp_path, capture, "", respond=lambda handler, _: handler.reply(200, reply))
    assert server.seen[1].header("X-Ticket") == "a1b2c3d4e5"
    assert not server.seen[1].header("X-Added")
