"""Costs that warm rounds never see: start-up, the first pass through the traffic, and idle time."""

import json
import shutil

import pytest
from harness import profduel, profduel_json
from small_service import AGAIN, check, commit_service
from traffic import entry

pytestmark = pytest.mark.live

SERVICE = r"""
#include <pthread.h>
#include <time.h>

static inline __attribute__((always_inline)) void burn(long microseconds)
{
    struct timespec now;
    long end = 0;

    do {
        for (volatile int i = 0; i < 5000; i++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        end = end ? end : now.tv_sec * 1000000 + now.tv_nsec / 1000 + microseconds;
    } while (now.tv_sec * 1000000 + now.tv_nsec / 1000 < end);
}

static void load_index(void)
{
    burn(1);
}

static void render(void)
{
    burn(200);
}

static void compact(void)
{
    burn(2);
}

static void *run_jobs(void *unused)
{
    for (;;) {
        usleep(1500000);
        compact();
    }
}

static void answer(int client, const char *request)
{
    static char is_cached[1000];
    unsigned item = 0;

    sscanf(request, "GET /item/%3u", &item);
    if (!is_cached[item])
        render();
    is_cached[item] = 1;
    for (volatile int i = 0; i < 50000; i++) {
    }
    dprintf(client, "HTTP/1.1 200 -\r\nContent-Length: 2\r\n\r\n{}");
}

int main(void)
{
    pthread_t jobs;

    load_index();
    pthread_create(&jobs, NULL, run_jobs, NULL);
    return serve(answer);
}
"""
CONFIG = {
    "budget": "3s",
    # Short rounds on a busy machine must not fail on anything else.
    "tolerance": "100%",
    "total_tolerance": "100%",
    "latency_tolerance": "1000%",
}


def open_service(folder, **settings):
    entries = [entry(url=f"/item/{item}") for item in range(1, 101)]
    return commit_service(folder, SERVICE, entries, CONFIG | settings)


def found(result, kind="regression"):
    return {(f["type"], f["function"]) for f in result["findings"] if f["kind"] == kind}


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def check_rules(service, metric, function, key):
    """The recording alone repeats the finding, and its trailer or a tolerance lets it pass."""
    out = service.path / "out"
    report = profduel(*AGAIN, "--format=markdown", cwd=service.path, code=1).stdout
    assert f", in `{function}`" in report.splitlines()[0] + report.splitlines()[1]
    assert any(line.startswith("+") and "►" in line for line in report.splitlines())
    trailer = report.split("`Profduel-Accept: ")[1].split("<")[0]
    assert trailer.startswith(f"{metric} +")
    edit_json(out / "run.json", accepts=[trailer])
    assert (metric, function) in found(profduel_json(*AGAIN, cwd=service.path), "accepted")
    edit_json(out / "run.json", accepts=[])
    shutil.rmtree(out / "phases")
    assert found(profduel_json(*AGAIN, cwd=service.path, code=1)) == {(metric, None)}
    edit_json(out / "config.yml", **{key: "10000000%"})
    assert not found(profduel_json(*AGAIN, cwd=service.path))
    return report


def test_a_slower_cache_miss_is_first_time_cost(tmp_path):
    service = open_service(tmp_path, warmup=100)
    service.replace("service.c", "burn(200)", "burn(2000)")
    assert found(check(service, 1)) == {("first_time", "render")}
    report = check_rules(service, "first_time", "render", "first_time_tolerance")
    assert "This is first-time cost" in report


def test_a_job_that_fires_after_a_round_has_ended_is_idle_cpu(tmp_path):
    service = open_service(tmp_path, warmup=1, idle_watch="2s")
    service.replace("service.c", "burn(2)", "burn(300000)")
    assert found(check(service, 1)) == {("idle_cpu", "compact")}
    assert "per second" in check_rules(service, "idle_cpu", "compact", "idle_tolerance")


def test_a_slower_start_names_its_function(tmp_path):
    service = open_service(tmp_path, warmup=1, budget="2s")
    service.replace("service.c", "burn(1)", "burn(400000)")
    assert found(check(service, 1)) == {("startup", "load_index")}
    check_rules(service, "startup", "load_index", "startup_tolerance")


def test_a_build_that_cannot_run_twice_is_still_judged(tmp_path):
    service = open_service(tmp_path, run="flock -n service.lock ./service", warmup=1, budget="1s")
    service.replace("service.c", "burn(2)", "burn(3)")
    result = check(service, (0, 3))
    assert result["run"]["rounds"] >= 5 and "idle_seconds" not in result["run"]
    assert any(
        item["name"] == "idle_cpu" and "does not start beside" in item["reason"]
        for item in result["unmeasured"]
    )


def test_an_exclusive_service_is_watched_on_request(tmp_path):
    service = open_service(tmp_path, exclusive=True, idle_watch="200ms", warmup=1, budget="1s")
    service.replace("service.c", "burn(2)", "burn(3)")
    assert check(service, (0, 3))["run"]["idle_seconds"] == 0.2
