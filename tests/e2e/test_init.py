"""`init` in projects of each kind, and on each forge."""

import os

import pytest
import yaml
from harness import Repository, free_port, profduel, require, run

CHECKSUM = "0123456789" * 6 + "0123"
PROJECTS = {
    "make": ({"Makefile": "CC := cc\n.PHONY: clean\napi: a.c\n\tcc a.c\n"}, "make", "./api $PORT"),
    "make by variable": (
        {"Makefile": "\ufeffBIN = out/api\r\nall: $(BIN) docs\r\n"},
        "make",
        "./out/api $PORT",
    ),
    "cmake": (
        {"CMakeLists.txt": "project(api C)\nadd_executable(${PROJECT_NAME} a.c)\n"},
        "RelWithDebInfo",
        "build/profduel/api $PORT",
    ),
    "meson": (
        {"meson.build": "project('p', 'c')\nexecutable(\n  'api', 'a.c')\n"},
        "meson compile",
        "build/profduel/api $PORT",
    ),
    "autotools": (
        {"configure.ac": "", "Makefile.am": "bin_PROGRAMS = api\n"},
        "./configure",
        "./api $PORT",
    ),
    "rust": (
        {"Cargo.toml": '[package]\nname = "lib"\n[[bin]]\nname = "api"\n', "Makefile": ""},
        "cargo build --release",
        "target/release/api",
    ),
    "go": ({"go.mod": "", "cmd/api/main.go": ""}, "-o bin/my-app ./cmd/api", "bin/my-app"),
    "node": (
        {"package.json": '{"scripts": {"start": "node a.js # b: c"}}', "package-lock.json": ""},
        "npm ci",
        "node a.js # b: c",
    ),
    "node without a build": ({"package.json": "{broken", "server.js": ""}, None, "node server.js"),
    "python": ({"server.py": ""}, None, "python3 server.py"),
    "fastapi": (
        {"main.py": "api = FastAPI()\n"},
        None,
        "python3 -m uvicorn main:api --port $PORT",
    ),
    "procfile": (
        {"requirements.txt": "", "Procfile": "web: gunicorn -b :$PORT a:b\r\n"},
        None,
        "gunicorn -b :$PORT a:b",
    ),
    "django": (
        {
            "manage.py": "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site1.settings')\n",
            "requirements/live.txt": "gunicorn==22\n",
        },
        None,
        "python3 -m gunicorn -b 127.0.0.1:$PORT site1.wsgi",
    ),
    "ruby": (
        {"Gemfile": 'gem "puma"\n', "config.ru": "", "package.json": "{}"},
        "bundle install",
        "bundle exec puma -b tcp://127.0.0.1:$PORT",
    ),
    "php": (
        {"composer.json": "{}", "public/index.php": "", "package.json": "{}"},
        "composer install",
        "php -S 127.0.0.1:$PORT -t public",
    ),
    "a phony target": (
        {"Makefile": "CC = gcc -w\nmost: a\n.PHONY: most\n"},
        "CC='gcc -w -g'",
        None,
    ),
    "maven": ({"pom.xml": ""}, "mvn", "java -Dserver.port=$PORT -jar target/*.jar"),
    "a name that sh would act on": ({"Makefile": "all: a;b`c`\n"}, "make", None),
    "unknown": ({}, None, None),
}


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "my app")


def read_yaml(repository, name):
    return yaml.safe_load((repository.path / name).read_text())


def snapshot(repository):
    names = repository.git("ls-files", "--others").splitlines()
    return {name: (repository.path / name).read_text() for name in names}


@pytest.mark.parametrize(("files", "build", "command"), PROJECTS.values(), ids=PROJECTS)
def test_guesses_how_to_build_and_run(repository, files, build, command):
    for name, text in files.items():
        repository.write(name, text)
    said = profduel("init", "--no-try", cwd=repository.path).stdout
    config = read_yaml(repository, ".profduel.yml")
    assert config["service"] == "my-app" and config.get("run") == command
    assert build in config["build"] if build else "build" not in config
    assert ("set 'run'" in said) == (command is None)
    assert "traffic capture" in said and "No forge" in said


def test_prefers_the_projects_own_capture_with_bodies(repository):
    for name in "access.log", "node_modules/a/b.har", "tests/load/#1: day.har":
        repository.write(name, "")
    profduel("init", cwd=repository.path)
    assert read_yaml(repository, ".profduel.yml")["traffic"] == "tests/load/#1: day.har"


@pytest.mark.parametrize(
    ("remote", "present", "written"),
    [
        ("git@github.example.com:gitlab/a.git", ".gitlab-ci.yml", ".github/workflows/profduel.yml"),
        ("https://github:b@gitlab.example.com/a.git", "a", ".gitlab-ci.yml"),
        ("https://git.example.com/a.git", ".gitea/a", ".gitea/workflows/profduel.yml"),
        ("https://forgejo.example.com/a.git", "a", ".forgejo/actions/profduel/action.yml"),
    ],
)
def test_tells_the_forge_by_host_then_by_files(repository, remote, present, written):
    repository.git("remote", "add", "origin", remote)
    repository.write(present, "")
    assert f"Wrote {written}\n" in profduel("init", cwd=repository.path).stdout


@pytest.mark.parametrize("config", [".profduel.yml", ".profduel.yaml"])
def test_replaces_nothing(repository, config):
    repository.write(".gitlab-ci.yml", "mine: {script: [make]}\n")
    repository.write(config, "run: mine\n")
    before = snapshot(repository)
    said = profduel("init", cwd=repository.path).stdout
    after = snapshot(repository)
    assert after.items() > before.items() and "- local: .gitlab/profduel.gitlab-ci.yml" in said
    assert [name for name in after if name.startswith(".profduel")] == [config]
    assert "Wrote" not in profduel("init", cwd=repository.path).stdout
    assert snapshot(repository) == after


def test_a_service_in_a_folder_gets_a_workflow_of_its_own(repository):
    require("actionlint")
    repository.write("services/cart/app.py", "")
    flags = (
        "--forge",
        "github",
        "--url",
        "tools/profduel.tar.gz",
        "--sha256",
        CHECKSUM,
        "--no-try",
    )
    profduel("init", *flags, cwd=repository.path / "services/cart")
    workflow = read_yaml(repository, ".github/workflows/profduel-cart.yml")
    assert workflow["jobs"]["profduel"]["steps"][-1]["with"] == {
        "mode": "${{ github.event_name == 'push' && 'build' || 'check' }}",
        "config": "services/cart/.profduel.yml",
        "url": "tools/profduel.tar.gz",
        "sha256": CHECKSUM,
    }
    run("actionlint", cwd=repository.path)


def test_refuses_a_url_without_a_checksum_and_a_folder_without_git(repository, tmp_path):
    assert "--sha256" in profduel("init", "--url", "a", cwd=repository.path, code=2).stderr
    assert "repository" in profduel("init", cwd=tmp_path, code=2).stderr
    assert snapshot(repository) == {} and not (tmp_path / ".profduel.yml").exists()


@pytest.mark.parametrize(
    ("main_file", "inputs"),
    [
        ("unit: {script: [make]}\n", {"pipeline": "branch"}),
        ("stages: [verify]\nunit: {stage: verify, only: [merge_requests]}\n", {"stage": ".post"}),
    ],
)
def test_the_gitlab_job_joins_the_pipeline_that_is_there(repository, main_file, inputs):
    repository.write(".gitlab-ci.yml", main_file)
    profduel("init", cwd=repository.path)
    (include,) = read_yaml(repository, ".gitlab/profduel.gitlab-ci.yml")["include"]
    assert include["inputs"] == {"name": "profduel", "config": ".profduel.yml"} | inputs


def test_a_repository_with_git_lfs_is_checked_out_with_it(repository):
    repository.write(".gitattributes", "*.bin filter=lfs\n")
    profduel("init", "--forge", "github", cwd=repository.path)
    workflow = read_yaml(repository, ".github/workflows/profduel.yml")
    assert workflow["jobs"]["profduel"]["steps"][0]["with"]["lfs"] is True


def test_a_file_about_access_logs_is_no_capture(repository):
    for name in "access_log.conf", "mod_access_log.c", "logs/access.log.1.gz":
        repository.write(name, "")
    profduel("init", cwd=repository.path)
    assert read_yaml(repository, ".profduel.yml")["traffic"] == "logs/access.log.1.gz"


def test_a_go_library_is_measured_by_its_tests(repository):
    repository.write("go.mod", "module sums\n")
    repository.write("sums.go", "package sums\n")
    profduel("init", "--no-try", cwd=repository.path)
    config = read_yaml(repository, ".profduel.yml")
    assert config["build"].startswith("go test -c") and "traffic" not in config


def test_a_go_librarys_benchmarks_get_more_work_while_they_are_short(repository):
    repository.write("go.mod", "module sums\n")
    repository.write("sums_test.go", "package sums\nfunc BenchmarkSum(b *testing.B) {}\n")
    repository.write("tools/go", '#!/bin/sh\nmkdir bin; cp /bin/true "$4"\n')
    run("chmod", "+x", "tools/go", cwd=repository.path)
    path = f"{repository.path}/tools:{os.environ['PATH']}"
    profduel("init", cwd=repository.path, env={"PATH": path})
    assert read_yaml(repository, ".profduel.yml")["run"].endswith("benchtime=10000000x")


def test_a_tool_is_built_and_offered_as_a_plain_command(repository):
    helper = "echo true >gen; chmod +x gen"
    repository.write(
        "Makefile", f"OUT = out\n$(OUT)/sum:\n\t{helper}; mkdir out; $(CC) -o $@ sum.c\n"
    )
    repository.write("sum.c", "int main(void) { return 0; }\n")
    profduel("init", cwd=repository.path)
    assert "# run: ./out/sum ARGUMENTS\n" in (repository.path / ".profduel.yml").read_text()
    assert "traffic" not in read_yaml(repository, ".profduel.yml")
    assert b".debug_info" in (repository.path / "out/sum").read_bytes()


@pytest.mark.parametrize("is_fixed", [False, True])
def test_starts_the_service_and_sees_which_port_opens(repository, is_fixed):
    port = free_port() if is_fixed else None
    repository.write("Procfile", f"web: python3 -m http.server -b 127.0.0.1 {port or '$PORT'}\n")
    assert "it answers GET /" in profduel("init", cwd=repository.path).stdout
    assert read_yaml(repository, ".profduel.yml").get("port") == port


@pytest.mark.parametrize(
    ("option", "words"),
    [("--port", "--port $PORT"), ("-listen", "-listen 127.0.0.1:$PORT"), ("-p", "-p $PORT")],
)
def test_the_option_for_the_port_is_taken_from_the_help(repository, option, words):
    repository.write(
        "main.py",
        "import argparse, http.server as http\n"
        "parser = argparse.ArgumentParser()\n"
        "parser.add_argument('--db-port')\n"
        f"parser.add_argument('{option}', dest='port', required=True)\n"
        "port = int(parser.parse_args().port.split(':')[-1])\n"
        "http.HTTPServer(('127.0.0.1', port), http.SimpleHTTPRequestHandler).serve_forever()\n",
    )
    assert "it answers GET /" in profduel("init", cwd=repository.path).stdout
    assert read_yaml(repository, ".profduel.yml")["run"] == f"python3 main.py {words}"


def test_a_guess_that_opens_no_port_becomes_a_comment(repository):
    repository.write("main.py", "print('usage: main FILE')\n")
    said = profduel("init", cwd=repository.path).stdout
    assert "opened no port" in said and "usage: main FILE" in said
    assert "# run: python3 main.py\n" in (repository.path / ".profduel.yml").read_text()


def test_a_service_with_guessed_dependencies_is_not_started(repository):
    repository.write("requirements.txt", "psycopg2\n")
    repository.write("manage.py", "open('started', 'w')\n")
    assert "Dependencies: " in profduel("init", cwd=repository.path).stdout
    assert not (repository.path / "started").exists()
