"""Routes are played alone, so that a rare one is judged too, and findings say which ones pay."""

import json
import re
import shutil

import pytest
from harness import profduel, profduel_json
from shop import regressions
from small_service import AGAIN, check, commit_service
from traffic import entry

pytestmark = pytest.mark.live

SERVICE = r"""
#define WORK(steps) for (volatile long i = 0; i < (steps); i++)

static int has_cart;

static int list_items(void)
{
    WORK(60000);
    return 200;
}

static int search(void)
{
    WORK(60001);
    return 200;
}

static int drop_cart(void)
{
    if (!has_cart)
        return 404;
    has_cart = 0;
    WORK(50000);
    return 200;
}

static int route(const char *request)
{
    if (strstr(request, "PUT /cart "))
        return 199 + (has_cart = 1);
    if (strstr(request, "DELETE /cart "))
        return drop_cart();
    return strstr(request, " /search ") ? search() : list_items();
}

static void answer(int client, const char *request)
{
    dprintf(client, "HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n", route(request));
}

int main(void)
{
    return serve(answer);
}
"""


def open_service(folder, entries, **settings):
    return commit_service(folder, SERVICE, entries, {"warmup": 20, "budget": "3s"} | settings)


def test_a_rise_in_a_rare_write_fails_though_the_service_hardly_pays(tmp_path):
    cart = [entry(method=method, url="/cart") for method in ("PUT", "DELETE")]
    entries = cart + [entry(url="/items")] * 300
    service = open_service(tmp_path, entries, writes=True, budget="8s", floor="2%")
    service.replace("service.c", "WORK(50000)", "WORK(150000)")
    result = check(service, code=1)
    found = regressions(result)[0]
    assert (found["function"], found["route"], found["aimed"]) == (
        "drop_cart",
        "DELETE /cart",
        True,
    )
    assert found["change"] > 1 and 0 < found["share"] < 0.02
    assert any(line["after"] for line in found["hunks"][0]["lines"])
    assert result["aimed"] == ["DELETE /cart"]

    assert regressions(profduel_json(*AGAIN, cwd=service.path, code=1))[0] == found
    lenient = "--route-tolerance=900%", "--latency-tolerance=900%", "--total-tolerance=50%"
    assert not regressions(profduel_json(*AGAIN, *lenient, cwd=service.path, code=(0, 3)))

    manifest = json.loads((tmp_path / "out/run.json").read_text())

    def kinds_with(trailer):
        service.write("out/run.json", json.dumps(manifest | {"accepts": [trailer]}))
        findings = profduel_json(*AGAIN, cwd=service.path, code=(0, 1, 3))["findings"]
        return [item["kind"] for item in findings if item.get("function") == "drop_cart"]

    service.write("result.json", json.dumps(result))
    report = profduel("report", "result.json", cwd=service.path, code=None).stdout
    assert kinds_with(re.search(r"Profduel-Accept: (drop_cart .*)", report)[1]) == ["accepted"]
    assert kinds_with("drop_cart +20% too little") == ["regression"]

    service.write("out/run.json", json.dumps(manifest))
    for side in (tmp_path / "out/routes/001/cpu").iterdir():
        for profile in sorted(side.iterdir())[1:]:
            profile.unlink()
    one_pair = profduel_json(*AGAIN, cwd=service.path, code=(0, 1, 3))
    assert "aimed" not in one_pair
    assert "DELETE /cart" in [item["name"] for item in one_pair["unmeasured"]]
    shutil.rmtree(tmp_path / "out/routes")
    assert "was recorded, but is missing" in profduel(*AGAIN, cwd=service.path, code=2).stderr


def test_a_finding_says_which_routes_pay(tmp_path):
    service = open_service(tmp_path, [entry(url="/items"), entry(url="/search")])
    service.replace("service.c", "WORK(60001)", "WORK(240000)")
    result = check(service, code=1)
    found = regressions(result)[0]
    assert found["function"] == "search" and "aimed" not in result
    assert [(route["route"], route["part"]) for route in found["routes"]] == [("GET /search", 1)]
    cpu = {row["route"]: row for row in result["series"] if row["type"] == "route_cpu"}
    assert cpu["GET /search"]["candidate"] > 1.5 * cpu["GET /items"]["candidate"]
    assert cpu["GET /items"].get("low") is None
    report = profduel(*AGAIN, "--format=markdown", cwd=service.path, code=1).stdout
    assert "**Routes that pay:** `GET /search` 100%" in report


def test_code_that_every_request_runs_is_left_to_the_mix(tmp_path):
    service = open_service(tmp_path, [entry(url="/search")] + [entry(url="/items")] * 50)
    service.replace(
        "service.c",
        '    if (strstr(request, "PUT',
        '    WORK(90000);\n    if (strstr(request, "PUT',
    )
    result = check(service, code=1)
    assert regressions(result)[0]["function"] == "route" and "aimed" not in result


def test_a_route_that_cannot_be_played_alone_only_loses_its_survey(tmp_path):
    entries = [entry(url="/search")] + [entry(url="/items")] * 3
    fragile = SERVICE.replace("WORK(60000);", "WORK(60000);\n    searches = 0;")
    fragile = fragile.replace("WORK(60001);", "if (++searches > 5)\n        exit(1);")
    fragile = fragile.replace("int has_cart;", "int has_cart, searches;")
    service = commit_service(tmp_path, fragile, entries, {"warmup": 20, "budget": "3s"})
    service.replace("service.c", "WORK(60000)", "WORK(240000)")
    result = check(service, code=1)
    assert regressions(result)[0]["function"] == "list_items"
    assert any("with GET /search alone" in warning for warning in result["warnings"])
    assert [(item["what"], item["name"]) for item in result["unmeasured"]] == [
        ("route_alone", "GET /search")
    ]


SESSIONS = r"""
static void answer(int client, const char *request)
{
    static int token = 1000, is_open;
    char header[64];
    int status = 200;

    for (volatile int i = 0; i < 60000; i++) {
    }
    sprintf(header, "Bearer 9f8e7d6c5b4a3928%d", token);
    if (strstr(request, " /login "))
        token += is_open = 1;
    else if (strstr(request, " /logout "))
        is_open = 0;
    else if (strstr(request, " /account ") && !(is_open && strstr(request, header)))
        status = 401;
    dprintf(client, "HTTP/1.1 %d -\r\nContent-Type: application/json\r\nContent-Length: 32\r\n\r\n"
            "{\"token\":\"9f8e7d6c5b4a3928%d\"}", status, token);
}

int main(void)
{
    return serve(answer);
}
"""


def test_a_route_alone_logs_in_again_after_the_mix_has_logged_out(tmp_path):
    token = "0a1b2c3d4e5f60718293"
    content = {"mimeType": "application/json", "text": json.dumps({"token": token})}
    headers = {"Authorization": f"Bearer {token}"}
    session = [
        entry("POST", "/login", response={"status": 200, "content": content}),
        entry("GET", "/account", headers),
        entry("POST", "/logout", headers),
    ]
    settings = {"writes": True, "warmup": 20, "budget": "1s"}
    service = commit_service(tmp_path, SESSIONS, session + [entry()] * 100, settings)
    service.replace("service.c", "60000", "60001")
    series = check(service, code=(0, 1, 3))["series"]
    assert "GET /account" in [row["route"] for row in series if row["type"] == "route_cpu"]
