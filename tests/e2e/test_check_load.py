"""What the load drivers give each round."""

import json
import sys

import pytest
from harness import Repository, profduel, profduel_json, require
from shop import Shop, regressions

REDIS = "run: redis-server redis.conf --port $PORT\n"


def redis_repository(path, config, setting=""):
    """Debian's Redis, and a change that adds one line to its configuration."""
    require("redis-server", "redis-benchmark")
    repository = Repository(path)
    repository.write("redis.conf", 'bind 127.0.0.1\nsave ""\n')
    repository.write(".profduel.yml", REDIS + config)
    repository.commit()
    repository.git("switch", "-q", "-c", "change")
    repository.write("redis.conf", f'bind 127.0.0.1\nsave ""\n{setting}\n')
    repository.commit()
    return repository


def test_both_commands_get_the_round_and_environments_of_one_size(tmp_path):
    log = tmp_path / "starts"
    repository = Repository(tmp_path / "repository")
    repository.write(
        "work.sh",
        f"echo $PROFDUEL_ROUND $(env | grep -v ^OLDPWD= | wc -c) >> {log}\n"
        "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done\n",
    )
    repository.write(".profduel.yml", "run: sh work.sh\nbudget: 1s\n")
    repository.commit()
    repository.git("switch", "-q", "-c", "change")
    repository.write("notes", "harmless")
    repository.commit()
    profduel_json("check", cwd=repository.path, code=(0, 1, 3))

    pilot, *starts = [tuple(map(int, line.split())) for line in log.read_text().splitlines()]
    offsets = [(number, size % 4096) for number, size in starts]
    assert pilot[0] == 0
    assert [number for number, _ in offsets[:4]] == [1, 1, 2, 2]
    assert offsets[0] == offsets[1] and offsets[2] == offsets[3]
    assert offsets[0][1] != offsets[2][1]


@pytest.mark.live
def test_a_costly_redis_setting_fails_under_redis_benchmark(tmp_path):
    load = "redis-benchmark -p $PORT -n 4000 -P 16 -c 2 -r 2000 -q hset h __rand_int__ v"
    config = f"load: {load}\nready: tcp\nbudget: 6s\n"
    redis = redis_repository(tmp_path, config, "hash-max-listpack-entries 100000")
    result = profduel_json("check", cwd=redis.path, code=1)
    assert (result["run"]["mode"], result["run"]["unit"]) == ("load", "run")
    assert any(finding["function"] for finding in regressions(result))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("load: echo no such script; exit 3", ["exited with code 3", "no such script"]),
        ("load: echo done\nload_count: ([0-9]+) jobs", ["matches nothing", "done"]),
        ("load: echo 0 jobs\nload_count: ([0-9]+) jobs", ["completed no operation"]),
        ("load: 'true'\nready: health", ["'health' was not found", "a path such as /health"]),
        ("load: 'true'\ntraffic: redis.conf", ["keep one of the two keys"]),
        ("load: sleep 99\nbudget: 1s", ["had not ended after"]),
    ],
)
def test_a_generator_that_does_no_work_is_an_error(tmp_path, config, words):
    error = profduel("check", cwd=redis_repository(tmp_path, config).path, code=2).stderr
    assert all(word in error for word in words), error


@pytest.mark.live
def test_a_generator_of_fixed_time_needs_a_count(tmp_path):
    require("wrk")
    load = "wrk -t1 -c2 -d1 $PROFDUEL_URL/health > /dev/null"
    shop = Shop(tmp_path, f"traffic:\nload: {load}")
    shop.apply("verify-300")
    assert "runs for a fixed time" in profduel("check", cwd=shop.path, code=2).stderr


def test_operations_that_fail_on_one_side_are_unequal_work(tmp_path):
    report = "Complete requests: 2000\\nNon-2xx responses: $((${#PROFDUEL_SIDE} / 9 * 500))"
    redis = redis_repository(tmp_path, "load: sh load.sh\nbudget: 1s")
    redis.git("switch", "-q", "main")
    redis.write("load.sh", f'redis-benchmark -p $PORT -n 2000 -c 2 -q ping; printf "{report}"')
    redis.commit()
    redis.git("rebase", "-q", "main", "change")
    error = profduel("check", cwd=redis.path, code=2).stderr
    assert "unequal work" in error and "25" in error


@pytest.mark.live
def test_the_generator_is_the_bases_and_waits_for_a_ready_command(tmp_path):
    """The worker has no port, and is ready once it has made its queue."""
    repository = Repository(tmp_path)
    repository.write(
        ".profduel.yml",
        'run: sleep 0.1; mkfifo "$STATE_DIR/q"; exec cat <> "$STATE_DIR/q" > /dev/null\n'
        'ready: test -p "$STATE_DIR/q"\nload: sh load.sh\nbudget: 1s\n',
    )
    repository.write("load.sh", 'test -p "$STATE_DIR/q" && head -c 50M /dev/zero > "$STATE_DIR/q"')
    repository.commit()
    repository.git("switch", "-q", "-c", "change")
    repository.write("load.sh", "exit 1")
    repository.commit()
    result = profduel_json("check", cwd=tmp_path, code=(0, 1, 3))
    assert result["run"]["mode"] == "load"
    assert result["run"]["ignored_settings"] == ["load.sh"]


AFFINITY_SERVER = """
import http.server, os, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = sys.argv[1] + os.environ["PROFDUEL_ROUND"] + os.environ["PROFDUEL_SIDE"]
        with open(name, "w") as file:
            file.write(str(sorted(os.sched_getaffinity(0))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass

http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.live
def test_both_services_take_their_turns_on_one_cpu(tmp_path):
    require("py-spy")
    repository = Repository(tmp_path / "repository")
    repository.write("server.py", AFFINITY_SERVER)
    repository.write("urls.txt", "http://localhost/\n")
    run = f"run: {sys.executable} server.py {tmp_path}/cpus-\n"
    repository.write(".profduel.yml", run + "traffic: urls.txt\nwarmup: 100\n")
    repository.commit()
    repository.write("server.py", AFFINITY_SERVER + "# harmless\n")
    profduel("check", "--base", "HEAD", "--budget", "1s", cwd=repository.path, code=(0, 1, 3))

    base, candidate = ((tmp_path / f"cpus-2{side}").read_text() for side in ("base", "candidate"))
    assert base == candidate and len(json.loads(base)) == 1
