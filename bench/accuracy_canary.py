"""One run of `canary` on three stable and three canary instances of a Go service.

The canaries get a third of the traffic.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from accuracy_cases import Case

INSTANCES_A_SIDE = 3
TRAFFIC_SHARES = {"stable": 2, "canary": 1}
# The fixture's access log has one request a second, so a replay's speed is its rate. This one
# leaves two cores some room, and cannot lock step with the kernel's tick as a round number would.
CANARY_REQUESTS_A_SECOND = 263
WARMUP_SECONDS = 1
LONGEST_SECONDS = 300


def build(fixture: Path, folder: Path, patch: str | None) -> Path:
    shutil.copytree(fixture, folder)
    if patch:
        subprocess.run(["patch", "-sp1", "-i", f"changes/{patch}.patch"], cwd=folder, check=True)
    command = ["env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", "news", "."]
    subprocess.run(command, cwd=folder, check=True)
    return folder


@contextlib.contextmanager
def running(command: list[str | Path], **environment: str) -> Iterator[int]:
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as child:
        try:
            yield child.pid
        finally:
            child.kill()


@contextlib.contextmanager
def busy_instance(profduel: Path, built: Path, rate: int) -> Iterator[tuple[int, str]]:
    """The pid and URL of a new instance that gets `rate` requests a second."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    replay: list[str | Path] = [profduel, "traffic", "replay", built / "access.log", "--url", url]
    replay += ["--pace", "captured", "--speed", str(rate)]
    replay += ["--requests", str(rate * LONGEST_SECONDS)]
    with running([built / "news"], PORT=str(port)) as pid:
        for _ in range(500):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.01)
        with running(replay):
            yield pid, url


def run(profduel: Path, fixture: Path, case: Case, out: Path) -> subprocess.CompletedProcess[str]:
    """With a rate, instances are sampled by pid; else through /debug/pprof."""
    command: list[str | Path] = [profduel, "canary", "--out", out]
    command += ["--duration", f"{case.budget_seconds}s"] if case.budget_seconds else []
    command += ["--rate", str(case.rate_hz)] if case.rate_hz else []
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as instances:
        builds = {
            side: build(fixture, Path(folder, side), case.patch if side == "canary" else None)
            for side in TRAFFIC_SHARES
        }
        for side, share in TRAFFIC_SHARES.items():
            for _ in range(INSTANCES_A_SIDE):
                pid, url = instances.enter_context(
                    busy_instance(profduel, builds[side], share * CANARY_REQUESTS_A_SECOND)
                )
                command += [f"--{side}", f"{pid},metrics={url}/metrics" if case.rate_hz else url]
        time.sleep(WARMUP_SECONDS)
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def judging_arguments(out: Path) -> list[str | Path]:
    return ["compare", *(out / "profiles" / "cpu" / side for side in TRAFFIC_SHARES)]
