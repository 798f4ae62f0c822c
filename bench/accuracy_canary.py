#!/usr/bin/env python3
"""How often `canary` is wrong, on three stable and three canary instances of the Go fixture.

The canaries get a third of the traffic. Each call makes one run and appends it to a results file,
then prints the tally of that file:

    bench/accuracy_canary.py results.jsonl                       # the same build on both sides
    bench/accuracy_canary.py results.jsonl --change regression   # a patch of fixtures/services/go
"""

import argparse
import collections
import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
FIXTURE = SOURCE / "fixtures/services/go"
PROFDUEL = os.environ.get("PROFDUEL_BINARY", str(SOURCE / "build/profduel"))
INSTANCES_A_SIDE = 3
TRAFFIC_SHARES = {"stable": 2, "canary": 1}
# The fixture's access log has one request a second, so a replay's speed is its rate. This one
# leaves two cores some room, and cannot lock step with the kernel's tick as a round number would.
CANARY_REQUESTS_A_SECOND = 263
WARMUP_SECONDS = 1


def build(folder: Path, change: str | None) -> Path:
    shutil.copytree(FIXTURE, folder)
    if change:
        subprocess.run(["patch", "-sp1", "-i", f"changes/{change}.patch"], cwd=folder, check=True)
    subprocess.run(["go", "build", "-trimpath", "-o", "news", "."], cwd=folder, check=True)
    return folder / "news"


@contextlib.contextmanager
def running(command: list[str], **environment: str) -> Iterator[int]:
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as child:
        try:
            yield child.pid
        finally:
            child.kill()


@contextlib.contextmanager
def busy_instance(binary: Path, rate: int, seconds: int) -> Iterator[tuple[int, str]]:
    """The pid and URL of a new instance that gets `rate` requests a second."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    replay = [PROFDUEL, "traffic", "replay", str(FIXTURE / "access.log"), "--url", url]
    replay += ["--pace", "captured", "--speed", str(rate), "--requests", str(rate * seconds)]
    with running([str(binary)], PORT=str(port)) as pid:
        for _ in range(500):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.01)
        with running(replay):
            yield pid, url


def one_run(change: str | None, seconds: int, rate_hz: int, flags: list[str]) -> dict[str, Any]:
    """With `rate_hz`, instances are sampled by pid; else through /debug/pprof."""
    command = [PROFDUEL, "canary", "--duration", f"{seconds}s", "--format", "json", *flags]
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as instances:
        for side, share in TRAFFIC_SHARES.items():
            binary = build(Path(folder, side), change if side == "canary" else None)
            for _ in range(INSTANCES_A_SIDE):
                rate = share * CANARY_REQUESTS_A_SECOND
                pid, url = instances.enter_context(busy_instance(binary, rate, 2 * seconds + 60))
                command += [f"--{side}", f"{pid},metrics={url}/metrics" if rate_hz else url]
        command += ["--rate", str(rate_hz)] if rate_hz else []
        time.sleep(WARMUP_SECONDS)
        done = subprocess.run(command, stdout=subprocess.PIPE, cwd=folder)
    result = json.loads(done.stdout or '{"verdict": "error", "findings": []}')
    return {
        "case": f"{change or 'same build'}, {seconds} s, {f'{rate_hz} Hz' if rate_hz else 'pprof'}",
        "verdict": result["verdict"],
        "total": result.get("total"),
        "named": [row["function"] for row in result["findings"] if row["kind"] == "regression"],
    }


def print_tally(results: Path) -> None:
    runs = [json.loads(line) for line in results.read_text().splitlines()]
    outcomes = collections.Counter((run["case"], run["verdict"], str(run["named"])) for run in runs)
    for (case, verdict, named), count in sorted(outcomes.items()):
        print(f"{case}: {count} {verdict} {named}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("results", type=Path)
    parser.add_argument("--change", help="the canaries' patch; without it, the same build")
    parser.add_argument("--seconds", type=int, default=24)
    parser.add_argument("--rate", type=int, default=0, help="sample pids at this rate, not pprof")
    parser.add_argument("--out", type=Path, help="keep the profiles here")
    options = parser.parse_args()
    flags = ["--out", str(options.out.resolve())] if options.out else []
    run = one_run(options.change, options.seconds, options.rate, flags)
    with options.results.open("a") as results:
        print(json.dumps(run), file=results)
    print_tally(options.results)


if __name__ == "__main__":
    main()
