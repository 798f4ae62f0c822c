"""The news service of fixtures/services, in any of its languages: built, started and under load."""

import contextlib
import http.client
import itertools
import re
import shutil
import subprocess
import threading

import yaml
from harness import FIXTURES, cannot_run, free_port, require, run, started

SERVICES = FIXTURES / "services"
PROGRAMS = {
    "go": ["go"],
    "node": ["node"],
    "python": ["gunicorn", "py-spy"],
    "jvm": ["java", "javac"],
    "rust": ["rustc"],
    "ruby": ["puma", "rbspy"],
    "php": ["php", "nginx"],
}
# The function that regression.patch slows down.
RANKING = {
    "go": "main.rankArticles",
    "node": "rankArticles",
    "python": "rank_articles",
    "jvm": "News.rankArticles",
    "rust": "news::rank_articles",
    "ruby": "rank_articles",
    "php": "News::rankArticles",
}
TARGETS = [line.split()[6] for line in (SERVICES / "go/access.log").read_text().splitlines()]
MOST_REQUESTS = 2_000_000


def config(folder):
    return yaml.safe_load((folder / ".profduel.yml").read_text())


def require_excimer():
    require("php")
    if "excimer" not in run("php", "-m").stdout:
        cannot_run("PHP has no Excimer extension")


def copy(language, folder):
    require(*PROGRAMS[language])
    if language == "php":
        require_excimer()
    shutil.copytree(SERVICES / language, folder, dirs_exist_ok=True)
    return folder


def apply(folder, change):
    run("patch", "-p1", "-i", f"changes/{change}.patch", cwd=folder)


def rank_everything(folder):
    """Like regression.patch, but far costlier, to show in seconds on a busy machine."""
    patch = (folder / "changes/regression.patch").read_text()
    larger = re.sub(r"(?m)^(\+.*recent.*\D)\d+", r"\g<1>500", patch)
    assert larger != patch
    run("patch", "-p1", input=larger, cwd=folder)


def build(language, folder, change=None):
    copy(language, folder)
    if change:
        apply(folder, change)
    run("sh", "-c", config(folder).get("build", ""), cwd=folder)
    return folder


@contextlib.contextmanager
def serving(folder, prefix=(), **env):
    """The running service, as a process with `port` and `url`."""
    port = free_port()
    command = [*prefix, "sh", "-c", "exec " + config(folder)["run"]]
    with started(
        *command, port=port, env={"PORT": port, **env}, cwd=folder, stderr=subprocess.DEVNULL
    ) as process:
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        yield process


@contextlib.contextmanager
def traffic(*ports):
    """Sends the access log over and over, each request to each port in turn. A port may repeat."""
    stop = threading.Event()

    def send():
        connections = {
            port: http.client.HTTPConnection("127.0.0.1", port, timeout=30) for port in ports
        }
        turns = itertools.cycle(itertools.product(TARGETS, ports))
        for target, port in itertools.islice(turns, MOST_REQUESTS):
            if stop.is_set():
                break
            try:
                connections[port].request("GET", target)
                connections[port].getresponse().read()
            except (OSError, http.client.HTTPException):
                connections[port].close()
        for connection in connections.values():
            connection.close()

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        stop.set()
        sender.join()
