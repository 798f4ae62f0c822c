"""What the end-to-end tests share: the program, git repositories, ports and processes."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
FIXTURES = SOURCE / "fixtures"
PROFDUEL = Path(os.environ.get("PROFDUEL_BINARY", SOURCE / "build" / "profduel"))
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
IN_CI = os.environ.get("CI") == "true"
CI_PREFIXES = (
    "CI",
    "GITHUB_",
    "GH_",
    "GITLAB_",
    "GITEA_",
    "FORGEJO_",
    "AWS_",
    "GIT_",
    "DEBUGINFOD_",
)


def environment(**extra):
    """Ours, without anything that could point the program at a real forge, store or proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(CI_PREFIXES) and not name.lower().endswith("_proxy")
    }
    for role in "AUTHOR", "COMMITTER":
        kept |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    kept |= {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_TERMINAL_PROMPT": "0"}
    # Some builds of Go expect a C compiler of their own.
    kept["CGO_ENABLED"] = "0"
    return kept | {name: str(value) for name, value in extra.items()}


def summarize(output):
    """Of a result, the parts that explain a verdict; of other output, its end."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        result = json.loads(output)
        found = [
            [f[key] for key in ("kind", "function", "type", "change")] for f in result["findings"]
        ]
        return [found, *[result.get(key) for key in ("reason", "total", "run", "warnings")]]
    return output[-3000:]


def run(*command, code=0, env=None, timeout=180, **options):
    """Runs a command and insists on its exit code: one, a tuple of them, or None for any."""
    options.setdefault("errors", "replace" if options.setdefault("text", True) else None)
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        env=environment(**(env or {})),
        timeout=timeout,
        **options,
    )
    allowed = code if isinstance(code, tuple) else (code,)
    assert code is None or done.returncode in allowed, (
        f"exit {done.returncode}, not {code}\n{summarize(done.stdout)}\n{done.stderr[-3000:]}"
    )
    return done


def profduel(*arguments, **options):
    return run(PROFDUEL, *arguments, **options)


def profduel_json(*arguments, **options):
    return json.loads(profduel(*arguments, "--format", "json", **options).stdout)


def cannot_run(reason):
    """Skips the test. In CI, where the machine has all that the tests need, it fails."""
    (pytest.fail if IN_CI else pytest.skip)(reason)


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            cannot_run(f"{program} is not installed")


def require_go(minor, reason):
    require("go")
    if f"go1.{minor}" not in run("go", "list", "-f", "{{context.ReleaseTags}}", "runtime").stdout:
        cannot_run(f"needs Go 1.{minor}: {reason}")


def require_mount_namespace():
    """A container or a chroot allows none."""
    require("unshare")
    if run("unshare", "-rm", "true", code=None).returncode != 0:
        cannot_run("this machine allows no mount namespace")


def unprivileged():
    """The words that make a command run without root's rights."""
    return AS_NOBODY if os.geteuid() == 0 else []


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def started(*command, port=None, env=None, **options):
    """A background process, ready once `port` listens, and killed with its group afterwards."""
    process = subprocess.Popen(
        [str(word) for word in command],
        env=environment(**(env or {})),
        start_new_session=True,
        **options,
    )
    try:
        if port:
            wait_until(lambda: process.poll() is not None or is_listening(port), command[0])
            assert process.poll() is None, f"{command[0]} ended at its start"
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Repository:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments, **options):
        return run("git", *arguments, cwd=self.path, **options).stdout.strip()

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def replace(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
