"""A repository with a service of a few lines of C, whose `main` ends in `return serve(answer)`."""

import json

from harness import Repository, profduel_json
from traffic import write_har

SERVE = r"""
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int serve(void (*answer)(int client, const char *request))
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
            answer(client, request);
        }
        close(client);
    }
}
"""
CONFIG = {
    "build": "cc -g -pthread -o service service.c",
    "run": "./service",
    "traffic": "capture.har",
    "connections": 1,
}
AGAIN = "check", "--from", "out"


def commit_service(folder, source, entries, settings):
    service = Repository(folder)
    write_har(folder, *entries)
    service.write("serve.h", SERVE)
    service.write("service.c", '#include "serve.h"\n' + source)
    service.write(".gitignore", "service\nout\n*.lock\n")
    service.write(".profduel.yml", json.dumps(CONFIG | settings))
    service.commit()
    service.git("tag", "before")
    return service


def check(service, code):
    return profduel_json("check", "--base=before", "--out=out", cwd=service.path, code=code)
