"""GitHub and GitLab on loopback, as far as profduel uses them, and strict about each request."""

import contextlib
import functools
import itertools
import json
import os
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import jsonschema
from harness import require

TOOLS = Path(os.environ.get("PROFDUEL_TOOLS", "/opt/profduel-tools"))
OPENAPI = TOOLS / "lib/node_modules/@octokit/openapi/generated/api.github.com.json"
TOKEN = "token-of-the-test"
HEAD = "a" * 40
STRANGER = {"id": 666, "type": "User"}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object
    time: float


@dataclass
class Fault:
    method: str
    path_end: str
    reply: tuple
    times: int
    after_the_work: bool


class MockForge:
    """One pull request, number 7. A failed assertion about a request fails the test at its end."""

    routes = ()

    def __init__(self):
        self.url = None
        self.requests, self.faults, self.violations = [], [], []
        self.comments, self.line_comments, self.statuses = [], [], []
        self.ids = itertools.count(5_000_000_000)

    def fail(self, method, path_end, status, message="", headers=None, times=1, late=False):
        """Answers so for a while. A late fault comes after the request has had its effect."""
        reply = (status, {"message": message}, headers or {})
        self.faults.append(Fault(method, path_end, reply, times, late))

    def sent(self, method, path_end):
        return [r for r in self.requests if r.method == method and r.path.endswith(path_end)]

    def answer(self, request):
        self.requests.append(request)
        self.validate(request)
        for fault in self.faults:
            fits = fault.method == request.method and request.path.endswith(fault.path_end)
            if fits and fault.times:
                fault.times -= 1
                if fault.after_the_work:
                    self.route(request)
                return fault.reply
        return self.route(request)

    def route(self, request):
        for method, pattern, name in self.routes:
            if method == request.method and (match := re.fullmatch(pattern, request.path)):
                status, body, *headers = getattr(self, name)(request, *match.groups())
                return status, body, headers[0] if headers else {}
        raise AssertionError(f"no such call: {request.method} {request.path}")

    def add_comment(self, body, author, **more):
        self.comments.append({"id": next(self.ids), "body": body, self.author_key: author, **more})
        return self.comments[-1]

    def create_comment(self, request):
        self.check_comment(request.body["body"])
        return 201, self.add_comment(request.body["body"], self.me)

    def edit_comment(self, request, number):
        self.check_comment(request.body["body"])
        (comment,) = (each for each in self.comments if each["id"] == int(number))
        comment["body"] = request.body["body"]
        return 200, comment


@functools.cache
def github_description():
    if not OPENAPI.exists():
        require(OPENAPI)
    return json.loads(OPENAPI.read_text())


def validate_against_openapi(request):
    description = github_description()
    fitting = [
        (template.count("{"), operations[request.method.lower()])
        for template, operations in description["paths"].items()
        if request.method.lower() in operations
        and template.count("/") == request.path.count("/")
        and re.fullmatch(re.sub(r"\{[^}]+\}", "[^/]+", template), request.path)
    ]
    assert fitting, f"GitHub has no {request.method} {request.path}"
    operation = min(fitting, key=lambda pair: pair[0])[1]
    shared = description["components"]["parameters"]
    parameters = [
        shared[each["$ref"].rsplit("/", 1)[1]] if "$ref" in each else each
        for each in operation.get("parameters", [])
    ]
    assert set(request.query) <= {each["name"] for each in parameters if each["in"] == "query"}
    assert (request.body is not None) == ("requestBody" in operation)
    if request.body is not None:
        schema = operation["requestBody"]["content"][request.headers["Content-Type"]]["schema"]
        jsonschema.Draft4Validator(schema | {"additionalProperties": False}).validate(request.body)
        assert not any(schema["properties"][key].get("deprecated") for key in request.body)


class GitHub(MockForge):
    """Under /api/v3, like Enterprise Server. The token is a job's, unless `me` is made a user."""

    prefix = "/api/v3"
    author_key = "user"
    routes = (
        ("GET", "/user", "user"),
        ("GET", "/repos/acme/shop", "repository"),
        ("GET", "/repos/acme/shop/issues/7/comments", "list_comments"),
        ("POST", "/repos/acme/shop/issues/7/comments", "create_comment"),
        ("PATCH", r"/repos/acme/shop/issues/comments/(\d+)", "edit_comment"),
        ("GET", "/repos/acme/shop/pulls", "list_pulls"),
        ("GET", f"/repos/acme/shop/commits/{HEAD}/pulls", "list_pulls"),
        ("GET", "/repos/acme/shop/pulls/7/comments", "list_line_comments"),
        ("POST", "/repos/acme/shop/pulls/7/comments", "create_line_comment"),
        ("POST", "/repos/acme/shop/statuses/([0-9a-f]{40})", "set_status"),
    )

    def __init__(self):
        super().__init__()
        github_description()
        self.me = {"id": 41898282, "type": "Bot"}
        self.pulls = []
        self.link_origin = None

    def environment(self, folder, name="pull_request", event=None, **more):
        event = event or {"pull_request": {"number": 7, "head": {"sha": HEAD}}}
        (folder / "event.json").write_text(json.dumps(event))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url + self.prefix,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_STEP_SUMMARY": folder / "summary.md",
            "GITHUB_OUTPUT": folder / "outputs",
            "GITHUB_SHA": "e" * 40,
            "GITHUB_RUN_ID": 100,
            "GITHUB_TOKEN": TOKEN,
        } | more

    def validate(self, request):
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        assert request.headers["Accept"] == "application/vnd.github+json"
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
        assert request.headers["User-Agent"].startswith("profduel/")
        validate_against_openapi(request)

    def check_comment(self, body):
        assert len(body) <= 65536

    def page(self, request, items):
        size, page = int(request.query.get("per_page", 30)), int(request.query.get("page", 1))
        assert size <= 100
        pages = {"prev": page - 1, "next": page + 1 if page * size < len(items) else 0}
        url = (self.link_origin or self.url) + self.prefix + request.path
        links = ", ".join(
            f'<{url}?{urlencode(request.query | {"page": number})}>; rel="{name}"'
            for name, number in pages.items()
            if number
        )
        return 200, items[(page - 1) * size : page * size], {"Link": links} if links else {}

    def user(self, _):
        if self.me["type"] == "Bot":
            return 403, {"message": "Resource not accessible by integration"}
        return 200, self.me

    def repository(self, _):
        return 200, {"full_name": "acme/shop"}

    def list_comments(self, request):
        return self.page(request, self.comments)

    def list_pulls(self, request):
        return self.page(request, self.pulls)

    def list_line_comments(self, request):
        return self.page(request, self.line_comments)

    def create_line_comment(self, request):
        self.check_comment(request.body["body"])
        self.line_comments.append(request.body | {"id": next(self.ids), "user": self.me})
        return 201, self.line_comments[-1]

    def set_status(self, request, commit):
        assert len(request.body["description"]) <= 140
        self.statuses.append(request.body | {"commit": commit})
        return 201, {}


class GitLab(MockForge):
    """The merge request is in project 11, and its pipeline runs in the fork, project 22."""

    prefix = "/api/v4"
    author_key = "author"
    me = {"id": 9}
    routes = (
        ("GET", "/user", "user"),
        ("GET", "/projects/11/merge_requests/7", "merge_request"),
        ("GET", "/projects/11/merge_requests/7/notes", "list_comments"),
        ("POST", "/projects/11/merge_requests/7/notes", "create_comment"),
        ("PUT", r"/projects/11/merge_requests/7/notes/(\d+)", "edit_comment"),
        ("POST", "/projects/11/merge_requests/7/discussions", "create_discussion"),
        ("POST", "/projects/22/statuses/([0-9a-f]{40})", "set_status"),
    )

    def __init__(self):
        super().__init__()
        self.diff_refs = {"base_sha": "b" * 40, "start_sha": "c" * 40, "head_sha": HEAD}

    def environment(self, **more):
        return {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": self.url + self.prefix,
            "CI_PROJECT_URL": f"{self.url}/fork/shop",
            "CI_JOB_URL": f"{self.url}/fork/shop/-/jobs/1",
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_PIPELINE_ID": 100,
            "CI_PROJECT_ID": 22,
            "CI_MERGE_REQUEST_ID": 7777,
            "CI_MERGE_REQUEST_IID": 7,
            "CI_MERGE_REQUEST_PROJECT_ID": 11,
            "CI_MERGE_REQUEST_EVENT_TYPE": "detached",
            "CI_COMMIT_SHA": self.diff_refs["head_sha"],
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.diff_refs["base_sha"],
            "PROFDUEL_TOKEN": TOKEN,
        } | more

    def validate(self, request):
        assert request.headers["PRIVATE-TOKEN"] == TOKEN
        assert request.body is None or request.headers["Content-Type"] == "application/json"

    def check_comment(self, body):
        assert len(body) <= 1_000_000
        assert not re.search(r"^/\w", body.replace("\r", ""), re.M), "a quick action"

    def user(self, _):
        return 200, self.me

    def merge_request(self, _):
        return 200, {"diff_refs": self.diff_refs}

    def list_comments(self, request):
        """Like GitLab, it drops what the user may not see only after it has cut the pages."""
        size, page = int(request.query.get("per_page", 20)), int(request.query.get("page", 1))
        notes = self.comments if request.query.get("sort") == "asc" else self.comments[::-1]
        shown = [note for note in notes[(page - 1) * size : page * size] if "hidden" not in note]
        return 200, shown, {"X-Next-Page": str(page + 1) if page * size < len(notes) else ""}

    def create_discussion(self, request):
        position = request.body["position"]
        assert position.items() >= (self.diff_refs | {"position_type": "text"}).items()
        assert position["old_path"] and position["new_path"] and "old_line" not in position
        self.check_comment(request.body["body"])
        self.line_comments.append(request.body)
        return 201, {"notes": [self.add_comment(request.body["body"], self.me, type="DiffNote")]}

    def set_status(self, request, commit):
        assert set(request.body) <= {"state", "name", "description", "target_url", "pipeline_id"}
        assert request.body["state"] in ("pending", "running", "success", "failed", "canceled")
        assert len(request.body["description"]) <= 255
        self.statuses.append(request.body | {"commit": commit})
        return 201, {}


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        forge, url = self.server.forge, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            assert url.path.startswith(forge.prefix)
            path, query = url.path.removeprefix(forge.prefix), dict(parse_qsl(url.query))
            body = json.loads(sent.decode() or "null")
            request = Request(self.command, path, query, dict(self.headers), body, time.time())
            status, reply, headers = forge.answer(request)
        except Exception as violation:
            forge.violations.append(violation)
            status, reply, headers = 422, {"message": repr(violation)}, {}
        encoded = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(encoded)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_any

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(forge):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.forge = forge
        forge.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield forge
        finally:
            server.shutdown()
    if forge.violations:
        raise forge.violations[0]
