"""A rise in an updated dependency is reported at the manifest, with the code that calls it."""

import json
import shutil

import pytest
from harness import Repository, profduel, profduel_json, require

SERVER = """const { verify } = require('token');

function authenticate() {
  return verify();
}

require('http')
  .createServer((request, reply) => reply.end(String(authenticate() > 0)))
  .listen(process.env.PORT, '127.0.0.1');
"""
# It stands in for `npm ci`: the package's cost follows the version in the lock file.
INSTALL = """const fs = require('fs');
const { version } = require('./package-lock.json').packages['node_modules/token'];
const steps = version === '1.0.0' ? 1e4 : 4e5;
fs.mkdirSync('node_modules/token', { recursive: true });
fs.writeFileSync('node_modules/token/index.js', `exports.verify = function verify() {
  let sum = 0; for (let i = 0; i < ${steps}; i++) sum += Math.sqrt(i); return sum; }`);
"""
CONFIG = "build: node install.js\nrun: node server.js\nready: /\ntraffic: access.log\nwarmup: 100\n"
LOG = '192.0.2.1 - - [01/Dec/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 4\n'


def pin(repository, version):
    manifest = {"name": "shop", "dependencies": {"other": "1.0.0", "token": f"^{version}"}}
    versions = {"other": "1.0.0", "token": version}
    lock = {"packages": {f"node_modules/{name}": {"version": v} for name, v in versions.items()}}
    repository.write("package.json", json.dumps(manifest, indent=2))
    repository.write("package-lock.json", json.dumps(lock, indent=2))


@pytest.mark.live
def test_an_update_is_named_with_both_versions_even_without_the_repository(tmp_path):
    require("node")
    repository, out = Repository(tmp_path / "shop"), tmp_path / "out"
    files = {"server.js": SERVER, "install.js": INSTALL, "access.log": LOG}
    for name, text in (files | {".profduel.yml": CONFIG, ".gitignore": "node_modules\n"}).items():
        repository.write(name, text)
    pin(repository, "1.0.0")
    base = repository.commit()
    pin(repository, "2.0.1")
    repository.commit()
    # On a busy machine a short budget holds too few starts, and the verdict says so.
    for budget in "5s", "20s", "80s":
        flags = ["--base", base, "--out", out, "--budget", budget]
        done = profduel("check", *flags, cwd=repository.path, code=(1, 3), timeout=600)
        if done.returncode == 1:
            break
    text = done.stdout
    assert "token 1.0.0 to 2.0.1" in text.splitlines()[0]
    assert "package.json:5; this change updates the package, which is called from" in text
    assert "server.js:" in text

    shutil.rmtree(repository.path)
    finding = profduel_json("check", "--from", out, cwd=tmp_path, code=1)["findings"][0]
    package = finding["package"]
    assert (finding["file"], finding["line"]) == ("package.json", 5)
    assert package["name"] == "token"
    assert (package["baseline"], package["candidate"]) == ("1.0.0", "2.0.1")
    assert package["caller"]["file"].endswith("server.js")
