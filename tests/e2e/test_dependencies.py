"""`dependencies:` with real servers and drivers: their state, and the findings on calls."""

import contextlib
import glob
import gzip
import http.client
import http.server
import json
import shutil
import signal
import ssl
import subprocess
import threading
from pathlib import Path

import jsonschema
import pytest
from harness import (
    FIXTURES,
    IN_CI,
    PROFDUEL,
    SOURCE,
    Repository,
    free_port,
    profduel,
    profduel_json,
    require,
    run,
    started,
    unprivileged,
    wait_until,
)
from shop import Shop, regressions

PYTHON = "/usr/bin/python3"
SCHEMA = json.loads((SOURCE / "docs/result.schema.json").read_text())


def require_modules(*modules):
    if run(PYTHON, "-c", f"import {', '.join(modules)}", code=None).returncode != 0:
        (pytest.fail if IN_CI else pytest.skip)(f"one of {modules} is not installed")


def postgres_program(name):
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}")) or [name]
    require(found[-1])
    return found[-1]


def library(path, *changes):
    require("gunicorn", "redis-server")
    require_modules("django", "redis")
    service = Shop(path, source=FIXTURES / "library")
    for change in changes:
        service.apply(change)
    return service


def by_route(result):
    return {finding["route"]: finding for finding in regressions(result)}


def project(path, config, **files):
    repository = Repository(path)
    for name, text in {".profduel.yml": config, **files}.items():
        repository.write(name, text)
    repository.commit()
    return repository


@pytest.mark.live
def test_django_on_postgres_and_redis(tmp_path):
    postgres_program("initdb")
    require_modules("psycopg2")
    service = library(tmp_path / "library", "lazy-authors", "single-gets", "drop-index")
    out = tmp_path / "out"
    result = profduel_json("check", "--out", out, cwd=service.path, code=1)
    jsonschema.validate(result, SCHEMA)
    found = by_route(result)
    assert sorted(found) == ["GET /loans", "GET /popular", "GET /shelves/{id}"]

    authors = found["GET /shelves/{id}"]
    assert (authors["type"], authors["measure"], authors["dependency"]) == (
        "calls",
        "repeated",
        "db",
    )
    assert authors["statement"].endswith('WHERE "library_author"."id" = ? LIMIT ?')
    assert authors["baseline"] == 0 and authors["candidate"] >= 5
    assert (authors["file"], authors["line"]) == ("library/views.py", 12)

    gets = found["GET /popular"]
    assert (gets["statement"], gets["replaces"]["statement"]) == ("GET ?", "MGET ?")
    assert (gets["dependency"], gets["file"], gets["line"]) == ("cache", "library/views.py", 18)

    loans = found["GET /loans"]
    assert loans["measure"] == "slower"
    assert loans["file"] in ("library/models.py", "library/migrations/0002_loan_card.py")
    assert "Index" in loans["plans"]["baseline"][0] and "Seq Scan" in loans["plans"]["candidate"][0]
    assert result["dependencies"][0]["cpu"]["candidate"] > 0

    for path in out.rglob("*"):
        assert path.is_dir() or b"card-7" not in path.read_bytes(), path
    again = profduel_json("check", "--from", out, cwd=service.path, code=1)
    assert again["findings"] == result["findings"]


@pytest.mark.live
def test_django_on_mariadb_without_root(open_path):
    require("mariadbd")
    require_modules("pymysql")
    service = library(open_path / "library")
    service.git("switch", "-q", "main")
    service.replace(".profduel.yml", "kind: postgres", "kind: mysql")
    service.commit()
    service.git("switch", "-q", "-C", "change")
    service.apply("lazy-authors")
    service.apply("drop-index")
    found = by_route(service.check_unprivileged(open_path))
    assert sorted(found) == ["GET /loans", "GET /shelves/{id}"]
    assert found["GET /shelves/{id}"]["statement"].endswith("`library_author`.`id` = ? LIMIT ?")
    assert found["GET /loans"]["rows"] == {"baseline": 1, "candidate": 1}
    assert "type: ref" in found["GET /loans"]["plans"]["baseline"][0]
    assert "type: ALL" in found["GET /loans"]["plans"]["candidate"][0]


CALLER = """
import http.server, os, socket, sys, urllib.request, uuid

def call(path):
    return urllib.request.urlopen(os.environ["API"] + path).read()

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = call(f"/parcels/{uuid.uuid4()}?mode=air&at={uuid.uuid4()}")
        assert body == b"by air", body
        with socket.create_connection((os.environ["HOST"], os.environ["ECHO_PORT"])) as echo:
            echo.sendall(b"\\xff\\x00 no Redis\\n")
            assert echo.makefile("rb").readline() == b"\\xff\\x00 no Redis\\n"
        # more
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
ECHO = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with server.accept()[0] as client:
        client.sendall(client.recv(100))
"""
CALLER_CONFIG = f"""
run: {PYTHON} caller.py $PORT
traffic: access.log
dependencies:
  api: {{kind: http, env: API, recording: api.har}}
  echo:
    kind: redis
    run: {PYTHON} echo.py $PORT
    variables: {{HOST: $HOST, ECHO_PORT: "${{PORT}}"}}
"""


def recorded(*calls):
    entries = [
        {
            "request": {"method": "GET", "url": f"https://api.example.com{target}"},
            "response": {"status": 200, "content": {"text": body}},
            "time": 500,
        }
        for target, body in calls
    ]
    return json.dumps({"log": {"entries": entries}})


def test_a_stub_answers_from_the_recording_and_unreadable_bytes_pass(tmp_path):
    lines = [f'::1 - - [01/May/2024:12:00:00 +0000] "GET /{r} HTTP/1.1" 200 0\n' for r in "abcd"]
    files = {"caller.py": CALLER, "echo.py": ECHO, "access.log": "".join(lines)}
    files["api.har"] = recorded(
        ("/parcels/1001?mode=sea&at=1", "by sea"),
        ("/parcels/1002?mode=air&at=2", "by air"),
        ("/rates", "[]"),
    )
    service = project(tmp_path, CALLER_CONFIG, **files)
    more = 'call({"/a": "/rates", "/b": "/new?key=s3cret", "/d": "/rates"}[self.path])'
    service.replace("caller.py", "# more", f'self.path in ("/a", "/b", "/d") and {more}')
    service.commit("Call more\n\nProfduel-Accept: GET /d it needs the rates")
    result = profduel_json("check", "--base", "HEAD~", cwd=service.path, code=1)
    found = {(f["route"], f["statement"]): f for f in regressions(result)}
    assert found["GET /a", "GET /rates"]["measure"] == "added"
    assert found["GET /a", "GET /rates"]["call_latency"] == 500e6
    assert found["GET /b", "GET /new"]["measure"] == "unrecorded"
    assert {route for route, _ in found} == {"GET /a", "GET /b"}
    assert any("'echo' exchanged bytes that cannot be read" in w for w in result["warnings"])
    echo = {row["statement"]: row for row in result["dependencies"][1]["statements"]}
    assert echo["(round trip)"]["calls"] == {"baseline": 1, "candidate": 1}


# The command fails unless it finds the state that `init` left, which it then spoils.
SPOILS_STATE = """set -e
test "$(psql -At "$DATABASE_URL" -c 'SELECT count(*) FROM t')" = 1
psql -q "$DATABASE_URL" -c 'INSERT INTO t VALUES (2)'
test "$(redis-cli --no-auth-warning -u "$REDIS_URL" INCR n)" = 8
echo "run $PROFDUEL_SIDE" >> "$LOG"
"""
FILLS_STATE = """set -e
psql -q -c 'CREATE TABLE t AS SELECT 1'
redis-cli --no-auth-warning -u "$REDIS_URL" SET n 7
echo "init $PROFDUEL_SIDE" >> "$LOG"
"""


SPOILS_MARIADB = """
my() { MYSQL_PWD=$MY_PASSWORD mariadb --no-defaults -N -h 127.0.0.1 $MY_FLAGS -e "$1"; }
test "$(my 'INSERT INTO t (n) VALUES (1); SELECT max(id), sum(n) FROM v' | xargs)" = '2 12'
"""
FILLS_MARIADB = """
CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n int);
CREATE VIEW v AS SELECT * FROM t;
CREATE TRIGGER more BEFORE INSERT ON t FOR EACH ROW SET new.n = new.n + 5;
INSERT INTO t (n) VALUES (1);
"""
MARIADB_CONFIG = """
  my:
    kind: mysql
    init: mariadb --defaults-file="$MYSQL_HOME/my.cnf" < my.sql
    variables: {MY_FLAGS: -P $PORT -u $USER $DATABASE, MY_PASSWORD: $PASSWORD}
"""


def stateful_project(path, db="", cache="", with_mariadb=False):
    config = f"""
run: sh run.sh
dependencies:
  db: {{kind: postgres, init: sh init.sh, {db}}}
  cache: {{kind: redis, {cache}}}
"""
    files = {"run.sh": SPOILS_STATE, "init.sh": FILLS_STATE, "my.sql": FILLS_MARIADB}
    if with_mariadb:
        config += MARIADB_CONFIG
        files["run.sh"] = SPOILS_STATE.replace("echo", SPOILS_MARIADB + "echo")
    # Debian's psql on PATH is a Perl wrapper, and check would take the command for a Perl program.
    files["run.sh"] = files["run.sh"].replace("psql", postgres_program("psql"))
    return project(path, config, **files)


def descendants(pid):
    children = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += path.read_text().split()
    return [each for child in children for each in [child, *descendants(child)]]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_every_start_gets_the_state_back_and_sigkill_leaves_nothing(tmp_path, open_path):
    postgres_program("initdb")
    require("redis-server", "redis-cli", "mariadbd")
    service = stateful_project(tmp_path / "service", with_mariadb=True)
    log, temporary = tmp_path / "log", open_path / "tmp"
    log.touch()
    temporary.mkdir()
    command = [PROFDUEL, "check", "--base", "HEAD", "--budget", "5m"]
    with started(*command, cwd=service.path, env={"LOG": log, "TMPDIR": temporary}) as check:
        wait_until(
            lambda: check.poll() is not None or log.read_text().count("run candidate") >= 2,
            "two rounds",
            seconds=180,
        )
        assert check.poll() is None
        family = descendants(check.pid)
        check.send_signal(signal.SIGKILL)
    assert sorted(line for line in log.read_text().splitlines() if "init" in line) == [
        "init base",
        "init candidate",
    ]
    assert len(family) > 4
    wait_until(lambda: not any(map(is_running, family)), "the servers to end")
    wait_until(lambda: not list(temporary.iterdir()), "their folders to go")


@contextlib.contextmanager
def running_postgres(folder, password):
    port, data = free_port(), folder / "data"
    (folder / "password").write_text(password)
    initdb = [postgres_program("initdb"), "-N", "-U", "ci", "-A", "md5", "--pwfile=password", data]
    run(*unprivileged(), *initdb, cwd=folder)
    server = [postgres_program("postgres"), "-F", "-D", data, "-k", "", "-p", port]
    with started(*unprivileged(), *server, port=port, cwd=folder, stderr=subprocess.DEVNULL) as up:
        ready = [postgres_program("pg_isready"), "-h", "127.0.0.1", "-p", port]
        wait_until(lambda: run(*ready, code=None).returncode == 0, "PostgreSQL")
        yield port
        up.send_signal(signal.SIGQUIT)
        up.wait()


def test_a_server_that_is_already_there_keeps_its_own_data(tmp_path, open_path):
    require("redis-server", "redis-cli")
    password, redis_port = "p@ss/word#1", free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", redis_port, "--save", ""]
    with (
        running_postgres(open_path, password) as port,
        started(*redis, port=redis_port, cwd=tmp_path, stdout=subprocess.DEVNULL),
    ):
        env = {"LOG": tmp_path / "log", "DB_PASSWORD": password}
        psql = ["psql", "-At", "-h", "127.0.0.1", "-p", port, "-U", "ci", "postgres", "-c"]

        def contents():
            listing = "SELECT datname FROM pg_database UNION SELECT 'row ' || n FROM t ORDER BY 1"
            keys = run("redis-cli", "-p", redis_port, "INFO", "keyspace").stdout
            return run(*psql, listing, env={"PGPASSWORD": password}).stdout, keys

        run(*psql, "CREATE TABLE t AS SELECT 5 AS n", env={"PGPASSWORD": password})
        for database in 0, 15:
            run("redis-cli", "-p", redis_port, "-n", database, "SET", "n", "theirs")
        before = contents()
        service = stateful_project(
            tmp_path / "service",
            db=f'url: "postgres://ci:${{DB_PASSWORD}}@127.0.0.1:{port}/postgres"',
            cache=f'url: "redis://127.0.0.1:{redis_port}"',
        )
        check = ["check", "--base", "HEAD", "--budget", "1s"]
        profduel(*check, cwd=service.path, env=env, code=(0, 1, 3))
        assert (tmp_path / "log").read_text().count("run base") >= 2
        assert contents() == before

        wrong = profduel(*check, cwd=service.path, env=env | {"DB_PASSWORD": "wrong-one"}, code=2)
        assert "dependency 'db': cannot log in" in wrong.stderr and "wrong-one" not in wrong.stderr


@pytest.mark.parametrize(
    ("dependency", "words"),
    [
        ("{kind: oracle}", "'oracle' is not one of postgres, mysql, redis, http, tcp"),
        ("{kind: redis, evn: A}", "the nearest known key is 'env'"),
        ("{env: A}", "it has no 'kind'"),
        ("{kind: http, run: x}", "no way to learn its address"),
        ("{kind: tcp, env: A}", "no installed program serves 'kind: tcp'"),
        ("{kind: http, env: A, recording: access.log}", "it holds no responses"),
        ("{kind: http, env: A, recording: none.har}", "none.har"),
        ("{kind: tcp, env: A, url: 'tcp://a:${UNSET}@127.0.0.1:1'}", "UNSET, which is not set"),
        (
            "{kind: tcp, env: A, url: 'tcp://a:${GITHUB_TOKEN}@127.0.0.1:1'}",
            "kept from the commands",
        ),
        ("{kind: tcp, env: A, run: exit 7}", "the server exited with code 7"),
    ],
)
def test_a_bad_dependency_is_named(tmp_path, dependency, words):
    log = '::1 - - [01/May/2024:12:00:00 +0000] "GET / HTTP/1.1" 200 0\n'
    config = f"run: 'true'\ndependencies:\n  it: {dependency}\n"
    service = project(tmp_path, config, **{"access.log": log})
    done = profduel("check", "--base", "HEAD", cwd=service.path, env={"GITHUB_TOKEN": "t"}, code=2)
    assert words in done.stderr


def test_a_missing_server_gets_the_command_that_installs_it(tmp_path):
    service = project(tmp_path, "run: 'true'\ndependencies:\n  cache: {kind: redis}\n")
    (tmp_path / "git").symlink_to(shutil.which("git"))
    done = profduel("check", "--base", "HEAD", cwd=service.path, env={"PATH": tmp_path}, code=2)
    assert "apt-get install redis-server" in done.stderr


def test_counts_of_format_1_give_their_verdict_and_report(tmp_path):
    done = profduel("check", "--from", FIXTURES / "recording-calls-1", cwd=tmp_path, code=1)
    assert "N+1 on GET /shelves/{id}" in done.stdout
    assert "Seq Scan on library_loan" in done.stdout
    assert "Profduel-Accept: GET /popular <reason>" in done.stdout


COMPOSE = """
services:
  web:
    build: .
    environment: ["PG_DSN=postgres://app@store/app"]
  store:
    image: docker.io/library/postgres:16-alpine
    volumes: ["./sql:/docker-entrypoint-initdb.d"]
  queue: {image: "rabbitmq:3"}
"""


@pytest.mark.parametrize(
    ("files", "lines"),
    [
        (
            {"compose.yaml": COMPOSE, "sql/1.sql": "", "go.mod": "github.com/redis/go-redis/v9 v9"},
            ["  store:", "env: PG_DSN", "-f sql/1.sql", "kind: redis", "# queue:"],
        ),
        (
            {"requirements.txt": "Django\nPyMySQL==1.1\nhiredis-like\n", "manage.py": ""},
            ["kind: mysql", "manage.py migrate"],
        ),
    ],
)
def test_init_proposes_dependencies(tmp_path, files, lines):
    repository = Repository(tmp_path)
    for name, text in files.items():
        repository.write(name, text)
    profduel("init", cwd=tmp_path)
    config = (tmp_path / ".profduel.yml").read_text()
    assert [line for line in lines if line not in config] == []
    assert ("kind: redis" in config) == ("kind: redis" in lines)


def test_calls_to_an_https_api_are_recorded_without_credentials(tmp_path):
    require("openssl")
    key = tmp_path / "key.pem"
    certify = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    run(*certify, "-keyout", key, "-out", key)
    seen = []

    class Api(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append((self.headers["Host"], self.headers["Authorization"], self.path, body))
            self.send_response(201)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(gzip.compress(b'{"cents": 499, "access_token": "theirs-0123456789"}'))

    api = http.server.HTTPServer(("127.0.0.1", 0), Api)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(key)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    threading.Thread(target=api.handle_request, daemon=True).start()
    port, har, host = free_port(), tmp_path / "api.har", f"127.0.0.1:{api.server_port}"
    flags = ["--downstream", "--listen", port, "--url", f"https://{host}", "-n", 1, "-o", har]
    with api, started(PROFDUEL, "traffic", "capture", *flags, port=port) as capture:
        client = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        client.request("POST", "/quote?n=2", b"{}", {"Authorization": "Bearer ours-0123456789"})
        response = client.getresponse()
        assert (response.status, json.load(response)["access_token"]) == (201, "theirs-0123456789")
        assert capture.wait(60) == 0
    assert seen == [(host, "Bearer ours-0123456789", "/quote?n=2", b"{}")]
    [entry] = json.loads(har.read_text())["log"]["entries"]
    assert json.loads(entry["response"]["content"]["text"])["cents"] == 499 and entry["time"] > 0
    assert "0123456789" not in har.read_text()
