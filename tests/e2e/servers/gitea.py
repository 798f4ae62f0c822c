"""A real Gitea on loopback.

with gitea.serve() as server:
    remote = server.create_repository()
    repository.git("push", remote.push_url, "main", "feature")
    number = remote.open_pull_request("feature")
"""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from harness import free_port, require, run, started, unprivileged, wait_until

OWNER = "dev"
PASSWORD = "test-password"
SETTINGS = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Gitea:
    """The server, with one user, `OWNER`, whose token is `token`."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.api_url = f"{self.url}/api/v1"
        self.command = [*unprivileged(), shutil.which("gitea")]
        self.env = {"GITEA_WORK_DIR": folder, "HOME": folder, "USER": "nobody"}
        self.env["GIT_CONFIG_GLOBAL"] = f"{folder}/gitconfig"  # Gitea writes to it.
        self.numbers = itertools.count(1)
        settings = Path(folder, "custom", "conf", "app.ini")
        settings.parent.mkdir(parents=True)
        settings.write_text(SETTINGS.format(port=self.port))
        if os.geteuid() == 0:  # Gitea refuses to run as root.
            run("chown", "-R", "nobody:nogroup", folder)
        self.administer("migrate")
        self.token = self.create_user(OWNER)

    def administer(self, *arguments):
        return run(*self.command, *arguments, env=self.env, cwd=self.env["HOME"]).stdout

    def create_user(self, name):
        """Returns the new user's token, which has every scope."""
        printed = self.administer(
            *("admin", "user", "create", "--username", name, "--password", PASSWORD),
            *("--email", f"{name}@example.com", "--must-change-password=false"),
            *("--access-token", "--access-token-scopes", "all"),
        )
        return next(line for line in printed.splitlines() if "Access token" in line).split()[-1]

    def create_token(self, scopes):
        """Another one of the owner's."""
        return self.administer(
            *("admin", "user", "generate-access-token", "--username", OWNER, "--raw"),
            *("--token-name", f"token{next(self.numbers)}", "--scopes", scopes),
        ).split()[-1]

    def call(self, path, body=None, method=None, token=None):
        """Calls the API, by POST if there is a body. A refusal raises HTTPError."""
        request = urllib.request.Request(
            self.api_url + path,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                "Authorization": f"token {token or self.token}",
                "Content-Type": "application/json",
            },
            method=method,
        )
        with NO_PROXY.open(request, timeout=60) as reply:
            return reply.read().decode()

    def api(self, path, body=None, **options):
        return json.loads(self.call(path, body, **options) or "null")

    def render(self, markdown):
        """The HTML that it shows for a comment."""
        return self.call("/markdown", {"Mode": "comment", "Text": markdown})

    def create_repository(self, private=False):
        name = f"project{next(self.numbers)}"
        self.api("/user/repos", {"name": name, "private": private, "default_branch": "main"})
        return Remote(self, f"{OWNER}/{name}")


@dataclass
class Remote:
    server: Gitea
    full_name: str

    @property
    def url(self):
        return f"{self.server.url}/{self.full_name}.git"

    @property
    def push_url(self):
        """With the owner's credentials."""
        return self.url.replace("://", f"://{OWNER}:{self.server.token}@")

    def api(self, path, body=None, **options):
        return self.server.api(f"/repos/{self.full_name}{path}", body, **options)

    def open_pull_request(self, head, base="main"):
        """Returns its number. Gitea learns of a pushed branch a moment after the push."""

        def attempt():
            with contextlib.suppress(urllib.error.HTTPError):
                return self.api("/pulls", {"head": head, "base": base, "title": head})["number"]

        return wait_until(attempt, f"Gitea to see the branch {head}")


@contextlib.contextmanager
def serve():
    require("gitea")
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        server = Gitea(folder)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with started(*server.command, "web", port=server.port, env=server.env, cwd=folder, **quiet):
            yield server
