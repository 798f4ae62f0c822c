"""A pass says how far it reaches, and what looks like less work or a slow start is no pass."""

import json
import shutil

import pytest
from harness import profduel, profduel_json
from servers.series import pprof
from small_service import AGAIN, check, commit_service
from traffic import entry

pytestmark = pytest.mark.live

SERVICE = r"""
static void work(long steps)
{
    for (volatile long i = 0; i < steps; i++) {
    }
}

int unused(void)
{
    return 1;
}

static void answer(int client, const char *request)
{
    const char *body = "{}";
    int width = 1;

    work(20000);
    if (strstr(request, " /rare "))
        body = "{\"data\": 1}";
    if (strstr(request, " /list "))
        width = 900;
    if (strstr(request, " /slow "))
        usleep(1000);
    dprintf(client, "HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%s%*s",
            strstr(request, " /broken ") ? 500 : 200, (int)strlen(body) + width, body, width, "");
}

int main(void)
{
    usleep(0);
    return serve(answer);
}
"""


def open_service(folder, entries, **settings):
    return commit_service(folder, SERVICE, entries, {"warmup": 20, "budget": "2s"} | settings)


def test_an_error_in_the_body_of_a_rare_route_is_unequal_work(tmp_path):
    service = open_service(tmp_path, [entry(url="/rare")] + [entry(url="/")] * 300)
    service.replace("service.c", r"\"data\": 1", r"\"errors\": [1]")
    message = profduel("check", "--base=before", cwd=service.path, code=2).stderr
    assert "GET /rare got 200 with an error in its body where the base had 200" in message


def test_a_pass_says_what_it_did_not_measure(tmp_path):
    reads = [entry(url=url) for url in ["/", "/", "/list", "/broken"]]
    service = open_service(tmp_path, reads + [entry(method="POST", url="/")] * 4)
    service.replace("service.c", "return 1;\n}", "return 2;\n}")
    service.replace("service.c", "width = 900", "width = 9")
    result = check(service, code=(0, 3))
    assert {(item["what"], item["name"]) for item in result["unmeasured"]} == {
        ("writes", "4 requests"),
        ("function", "unused"),
        ("route", "GET /broken"),
        ("answers", "GET /list"),
    }
    passed = result | {"verdict": "pass", "findings": []}
    service.write("result.json", json.dumps(passed))
    report = profduel("report", "result.json", "--format=markdown", cwd=service.path, code=None)
    opening = "\n".join([line for line in report.stdout.splitlines() if line][:2])
    assert "the answers of `GET /list` shrank" in opening
    assert "50% of the capture's 8 requests, without its writes" in opening
    assert "`unused`" in opening and "`GET /broken`" in opening


def test_coverage_of_production_leaves_out_routes_that_only_fail(tmp_path):
    service = open_service(tmp_path, [entry(url="/"), entry(url="/broken")], budget="1s")
    service.replace("service.c", "return 1;\n}", "return 2;\n}")
    check(service, code=(0, 3))
    shutil.copytree(tmp_path / "out/cpu/base", tmp_path / "out/production/cpu")

    def coverage():
        return profduel_json(*AGAIN, cwd=service.path, code=(0, 3))["production"]["coverage"]

    assert coverage() == pytest.approx(0.5, abs=0.01)
    manifest = tmp_path / "out/run.json"
    manifest.write_text(manifest.read_text().replace('"failures"', '"unread"'))
    assert coverage() > 0.9


def test_too_few_samples_are_no_pass(tmp_path):
    one_sample = tmp_path / "one.pb"
    one_sample.write_bytes(pprof({"main;work": 10**4}, ("cpu", "nanoseconds"), period=10**4))
    lenient = dict.fromkeys(["resolution", "total_tolerance", "latency_tolerance"], "900%")
    profiler = f"cp {one_sample} $OUTPUT"
    service = open_service(tmp_path, [entry(url="/")], budget="1s", profiler=profiler, **lenient)
    service.replace("service.c", "return 1;\n}", "return 2;\n}")
    assert "samples where about" in check(service, code=3)["reason"]
    assert "were due" in profduel(*AGAIN, cwd=service.path, code=3).stdout


def test_a_route_late_in_a_capture_with_writes_is_measured(tmp_path):
    entries = [entry(url="/slow")] * 450 + [entry(url="/rare")]
    service = open_service(tmp_path, entries, writes=True, budget="16s")
    result = check(service, code=(0, 3))
    assert result["run"]["traffic"]["measured"] == len(entries) and not result["unmeasured"]


def failures(result):
    found = [item for item in result["findings"] if item["kind"] == "regression"]
    return {(item["type"], item.get("route")) for item in found}


def test_a_slow_start_fails_unless_it_is_accepted(tmp_path):
    service = open_service(tmp_path, [entry(url="/")], budget="8s")
    service.replace("service.c", "usleep(0)", "usleep(700000)")
    result = check(service, code=1)
    assert ("startup", None) in failures(result)
    assert {item["function"] for item in result["findings"] if item["type"] == "startup"} == {
        "main"
    }
    assert "Profduel-Accept: startup +" in profduel(*AGAIN, cwd=service.path, code=1).stdout
    manifest = json.loads((tmp_path / "out/run.json").read_text())
    service.write("out/run.json", json.dumps(manifest | {"accepts": ["startup +1000000% index"]}))
    accepted = profduel_json(*AGAIN, cwd=service.path, code=(0, 1, 3))["findings"]
    assert {item["kind"] for item in accepted if item["type"] == "startup"} == {"accepted"}


def test_the_limit_of_an_accepted_route_holds(tmp_path):
    service = open_service(tmp_path, [entry(url="/"), entry(url="/slow")])
    service.replace("service.c", "usleep(1000)", "usleep(20000), work(600000)")
    service.commit("Wait\n\nProfduel-Accept: GET /slow +5% one more field")
    assert {("latency", "GET /slow"), ("route_cpu", "GET /slow")} <= failures(
        check(service, code=1)
    )
