"""Cgroups of the tests' own, with processes in them."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

from harness import cannot_run, started, wait_until


def mount_point():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    return next((Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"), None)


def remove(folder):
    """With all below it, and their processes."""

    def is_gone():
        with contextlib.suppress(OSError):
            for pid in (folder / "cgroup.procs").read_text().split():
                os.kill(int(pid), signal.SIGKILL)
            folder.rmdir()
        return not folder.exists()

    for child in [path for path in folder.iterdir() if path.is_dir()]:
        remove(child)
    wait_until(is_gone, f"the end of {folder}")


class Cgroups(contextlib.ExitStack):
    """A new cgroup below ours. All that was started in it ends with it."""

    def __enter__(self):
        mount = mount_point()
        if not mount or os.geteuid() != 0 or not os.access(mount, os.W_OK):
            cannot_run("needs root, and cgroup v2 to write to")
        ours = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
        self.top = Path(tempfile.mkdtemp(prefix="profduel-test-", dir=mount / ours))
        self.top.chmod(0o755)
        self.target = f"cgroup:{self.top}"
        self.callback(remove, self.top)
        return super().__enter__()

    def start(self, name, *command, env=None, **options):
        """Returns once the command runs in the cgroup of that name."""
        folder = self.top / name
        folder.mkdir(parents=True, exist_ok=True)
        joining = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', folder]
        process = self.enter_context(started(*joining, *command, env=env, **options))
        words = Path(f"/proc/{process.pid}/cmdline")
        wait_until(lambda: b"cgroup.procs" not in words.read_bytes(), "the exec")
        return process
