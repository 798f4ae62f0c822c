"""`init` in projects of each kind, and on each forge."""

import pytest
import yaml
from harness import Repository, profduel, require, run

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
    said = profduel("init", cwd=repository.path).stdout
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
    flags = ("--forge", "github", "--url", "tools/profduel.tar.gz", "--sha256", CHECKSUM)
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
