"""`check` names a planted regression in each runtime's own language."""

import os
import shutil

import news
import pytest
from harness import Repository, profduel, profduel_json, require

LEAST_BUDGETS = {"go": 5, "rust": 5, "node": 10, "python": 12, "jvm": 40, "ruby": 10, "php": 5}


@pytest.mark.parametrize("language", news.PROGRAMS)
def test_check_names_the_planted_regression(tmp_path, language):
    repository = Repository(news.copy(language, tmp_path))
    with (tmp_path / ".profduel.yml").open("a") as config:
        config.write(f"warmup: {60 if language in ('ruby', 'php') else 600}\n")
    base = repository.commit()
    news.rank_everything(tmp_path)
    # A steep rise gets the rounds that a verdict needs, even beyond the budget.
    flags = ["--base", base, "--budget", f"{LEAST_BUDGETS[language]}s"]
    result = profduel_json("check", *flags, cwd=tmp_path, code=1, timeout=900)
    finding = result["findings"][0]
    # Ruby does the work in a block of the method.
    name = finding["function"].split(" in ")[-1]
    assert (finding["kind"], name) == ("regression", news.RANKING[language])
    assert finding["in_repository"] and (tmp_path / finding["file"]).is_file()


# The agent's connections are the only ones without an address.
NOTE_WINDOWS = """
const channels = require('diagnostics_channel');
let served = 0;
channels.subscribe('http.server.request.start', () => served++);
channels.subscribe('net.server.socket', ({ socket }) => {
  if (socket.remoteAddress) return;
  require('fs').appendFileSync(`${process.env.NOTES}/${process.pid}`, `${served} `);
});
"""


def test_nodes_profiler_first_starts_while_the_warm_up_can_mend_it(tmp_path):
    service, notes = news.copy("node", tmp_path / "service"), tmp_path / "notes"
    notes.mkdir()
    with (service / "server.js").open("a") as server:
        server.write(NOTE_WINDOWS)
    with (service / ".profduel.yml").open("a") as config:
        config.write("warmup: 320\nbudget: 2s\n")
    base = Repository(service).commit()
    profduel_json("check", "--base", base, cwd=service, env={"NOTES": notes}, code=(0, 1, 3))
    starts = [list(map(int, path.read_text().split())) for path in notes.iterdir()]
    assert len(starts) >= 4
    assert all(10 < rehearsal < 100 and window >= 320 for rehearsal, window, *_ in starts)


def test_a_round_whose_profiler_crashed_is_repeated(tmp_path):
    require("py-spy")
    service = news.copy("python", tmp_path / "service")
    with (service / ".profduel.yml").open("a") as config:
        config.write("warmup: 10\nbudget: 1s\n")
    real, once = shutil.which("py-spy"), f"mkdir {tmp_path}/crashed && kill -SEGV $$"
    (tmp_path / "py-spy").write_text(f'#!/bin/sh\n{once}\nexec {real} "$@"\n')
    (tmp_path / "py-spy").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    base = Repository(service).commit()
    done = profduel("check", "--base", base, cwd=service, env=env, code=(0, 3))
    assert "py-spy crashed" in done.stderr
