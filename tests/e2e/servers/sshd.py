"""A real OpenSSH server on loopback, which lets the current user in with a new key."""

import contextlib
import os
import pwd
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

from harness import cannot_run, free_port, require, run, started


@contextlib.contextmanager
def serve():
    require("sshd", "ssh", "ssh-keygen")
    user = pwd.getpwuid(os.geteuid())
    if user.pw_shell.endswith(("nologin", "false")):
        cannot_run(f"{user.pw_name} has no login shell")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Its service would make this.
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="sshd-") as folder:
        for key in "host", "user":
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"{folder}/{key}")
        Path(folder, "known").write_text("* " + Path(folder, "host.pub").read_text())
        Path(folder, "config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nLogLevel QUIET\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        )
        client = f"ssh -F /dev/null -o UserKnownHostsFile={folder}/known -o IdentitiesOnly=yes"
        with started(shutil.which("sshd"), "-D", "-f", f"{folder}/config", port=port):
            yield SimpleNamespace(
                url=f"ssh://{user.pw_name}@127.0.0.1:{port}",
                env={"GIT_SSH_COMMAND": f"{client} -i {folder}/user"},
                wrong_key_env={"GIT_SSH_COMMAND": f"{client} -i {folder}/host"},
            )
