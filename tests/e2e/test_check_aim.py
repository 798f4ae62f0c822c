"""Routes are played alone, so that a rare one is judged too, and findings say which ones pay."""

import json
import shutil

import pytest
from harness import Repository, profduel, profduel_json
from shop import regressions
from traffic import entry, write_har

pytestmark = pytest.mark.live

SERVICE = r"""
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

int main(void)
{
    struct sockaddr_in address = {AF_INET, htons(atoi(getenv("PORT"))), {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);

    if (bind(server, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(server, 9) < 0)
        return 1;
    for (;;) {
        int client = accept(server, NULL, NULL);
        char request[4096];

        for (ssize_t size; (size = read(client, request, sizeof(request) - 1)) > 0;) {
            request[size] = 0;
            dprintf(client, "HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n", route(request));
        }
        close(client);
    }
}
"""
CONFIG = {
    "build": "cc -g -o service service.c",
    "run": "./service",
    "traffic": "capture.har",
    "connections": 1,
    "warmup": 20,
    "budget": "3s",
}
AGAIN = "check", "--from", "out"


def open_service(folder, entries, **settings):
    service = Repository(folder)
    write_har(folder, *entries)
    service.write("service.c", SERVICE)
    service.write(".gitignore", "service\n")
    service.write(".profduel.yml", json.dumps(CONFIG | settings))
    service.commit()
    service.git("tag", "before")
    return service


def check(service):
    return profduel_json("check", "--base=before", "--out=out", cwd=service.path, code=1)


def test_a_rise_in_a_rare_write_fails_though_the_service_hardly_pays(tmp_path):
    cart = [entry(method=method, url="/cart") for method in ("PUT", "DELETE")]
    entries = cart + [entry(url="/items")] * 300
    service = open_service(tmp_path, entries, writes=True, budget="8s", floor="2%")
    service.replace("service.c", "WORK(50000)", "WORK(150000)")
    result = check(service)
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
    shutil.rmtree(tmp_path / "out/routes")
    assert "was recorded, but is missing" in profduel(*AGAIN, cwd=service.path, code=2).stderr


def test_a_finding_says_which_routes_pay(tmp_path):
    service = open_service(tmp_path, [entry(url="/items"), entry(url="/search")])
    service.replace("service.c", "WORK(60001)", "WORK(240000)")
    result = check(service)
    found = regressions(result)[0]
    assert found["function"] == "search" and "aimed" not in result
    assert [(route["route"], route["part"]) for route in found["routes"]] == [("GET /search", 1)]
    cpu = {row["route"]: row for row in result["series"] if row["type"] == "route_cpu"}
    assert cpu["GET /search"]["candidate"] > 1.5 * cpu["GET /items"]["candidate"]
    report = profduel(*AGAIN, "--format=markdown", cwd=service.path, code=1).stdout
    assert "**Routes that pay:** `GET /search` 100%" in report


def test_code_that_every_request_runs_is_left_to_the_mix(tmp_path):
    service = open_service(tmp_path, [entry(url="/search")] + [entry(url="/items")] * 50)
    service.replace(
        "service.c",
        '    if (strstr(request, "PUT',
        '    WORK(90000);\n    if (strstr(request, "PUT',
    )
    result = check(service)
    assert regressions(result)[0]["function"] == "route" and "aimed" not in result
