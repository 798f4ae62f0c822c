"""A real S3 server, SeaweedFS, on loopback."""

import contextlib
import json
import random
import subprocess
import tempfile
from pathlib import Path

from harness import is_listening, require, run, started, wait_until

KEY, SECRET = "testkey", "testsecret"
GRPC_OFFSET = 10_000


def free_ports(count):
    """It also listens on each port + 10000. All of these lie below those that the kernel gives."""
    while True:
        ports = random.sample(range(11_000, 21_000), count)
        if not any(is_listening(port + offset) for port in ports for offset in (0, GRPC_OFFSET)):
            return ports


class SeaweedFS:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.env = {"AWS_ENDPOINT_URL": self.url, "AWS_ACCESS_KEY_ID": KEY}
        self.env["AWS_SECRET_ACCESS_KEY"] = SECRET

    def put(self, path):
        """Makes a bucket or an empty object, or many: curl expands [1-9]. Whether it worked."""
        signed = "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{KEY}:{SECRET}"
        header = "x-amz-content-sha256: UNSIGNED-PAYLOAD"
        command = "curl", "-sfZ", "-X", "PUT", *signed, "-H", header, f"{self.url}/{path}"
        return run(*command, code=None).returncode == 0


@contextlib.contextmanager
def serve(bucket):
    require("weed", "curl")
    master, volume, filer, s3 = free_ports(4)
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    identity["actions"] = ["Admin", "Read", "Write", "List"]
    with tempfile.TemporaryDirectory(prefix="seaweedfs-") as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = f"""weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
            -master.port={master} -volume.port={volume} -filer.port={filer} -s3 -s3.port={s3}
            -s3.port.iceberg=0 -s3.config=s3.json -master.volumeSizeLimitMB=64 -volume.max=32"""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with started(*command.split(), port=s3, cwd=folder, **quiet):
            server = SeaweedFS(s3)
            wait_until(lambda: server.put(bucket), "SeaweedFS to make a bucket")
            yield server
