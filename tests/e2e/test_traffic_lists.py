"""Traffic that a person wrote down: URLs, curl commands and Postman collections."""

import json

import pytest
from harness import FIXTURES, profduel, profduel_json, require, run
from traffic import listed, serving

LISTS = FIXTURES / "request-lists"


def replayed(path):
    with serving() as server:
        result = profduel_json("traffic", "replay", path, "--url", server.url, "--writes", "-c", 1)
    return server.seen, result


def essence(seen):
    names = "Content-Type", "Authorization", "Cookie"
    return [(s.method, s.target, s.body, [s.header(name) for name in names]) for s in seen]


def test_curl_commands_send_what_curl_itself_sends():
    require("curl")
    with serving() as server:
        run("sh", LISTS / "requests.sh", env={"PORT": server.server_port})
    assert len(server.seen) == 6
    assert essence(replayed(LISTS / "requests.sh")[0]) == essence(server.seen)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "# all\r\n/a?b=1&c=it's\r\n\r\nhttps://a.test/é#top\r\nDELETE a.test:80/b HTTP/1.1",
            [("GET", "/a?b=1&c=it's", b""), ("GET", "/%C3%A9", b""), ("DELETE", "/b", b"")],
        ),
        (
            "curl 'a.test/x' \\\r\n  --data-raw $'a\\n\\u0021\\'\\u00e9' ;\r\n$ curl a.test/y",
            [("POST", "/x", "a\n!'é".encode()), ("GET", "/y", b"")],
        ),
        (
            'curl ^"http://a.test/x?a=1^&b=2^" ^\r\n  --data-raw ^"^{^\\^"a^\\^":1^}^"',
            [("POST", "/x?a=1&b=2", b'{"a":1}')],
        ),
        ("curl a.test/x -d 'one\r\ntwo'\r\n", [("POST", "/x", b"one\ntwo")]),
    ],
    ids=["URLs", "a browser's export for bash", "a browser's export for cmd", "CRLF"],
)
def test_lists_are_read_as_people_save_them(tmp_path, text, expected):
    (tmp_path / "list").write_bytes(text.encode())
    assert [(s.method, s.target, s.body) for s in replayed(tmp_path / "list")[0]] == expected


def test_what_cannot_be_replayed_is_counted_and_no_file_is_read(tmp_path):
    (tmp_path / "body").write_text("private")
    lines = ["/a", "that's all", f"curl -d @{tmp_path}/body a.test/b", "/c", "curl 'a.test/d"]
    (tmp_path / "list").write_text("\n".join(lines))
    seen, result = replayed(tmp_path / "list")
    assert [s.target for s in seen] == ["/a", "/c"]
    assert listed(tmp_path / "list")["reasons"] == {"malformed request line": 1, "cut off": 1}
    assert any("body not in the capture: 1" in warning for warning in result["warnings"])


def test_a_postman_collection_gives_its_variables_bodies_and_authentication():
    (item, new, login, query), result = replayed(LISTS / "collection.postman.json")
    assert item.target == "/api/items/7?size=20&q=oak%20tree"
    assert (item.header("Authorization"), item.header("X-Off")) == ("Bearer made-up", None)
    assert (new.body, new.header("Content-Type")) == (b'{"size": 20}', "application/json")
    assert (login.body, login.header("Authorization")) == (b"user=ann%26bo", None)
    assert (query.target, query.header("X-Key")) == ("/graphql", "k")
    assert json.loads(query.body) == {"query": "{ items { id } }", "variables": {"n": 1}}
    assert any("{{fromEnvironment}} has no value" in warning for warning in result["warnings"])


def test_a_broken_collection_names_its_line(tmp_path):
    (tmp_path / "cut.json").write_text((LISTS / "collection.postman.json").read_text()[:200])
    assert "line 6" in profduel("traffic", "list", tmp_path / "cut.json", code=2).stderr
