/* The config's traffic keys, turned into something that can be played. */
#pragma once

#include "replay/load/http_client.h"
#include "replay/load/settings.h"
#include "util/json.h"

struct workload {
    struct request_list *request_list;
    struct http_client_options http_client;
    json_t *counts;          /* {"read", "skipped", "filtered", "sent", "reasons": {...}} */
    struct strlist warnings; /* skipped requests, lost bodies, what looks like a secret */
    struct arena arena;
};

/*
 * Reads `captures` (files or folders), filters them by the settings, and leaves out the routes in
 * `omitted_routes`. Nothing left to send is an error that says where the requests went. Registers
 * every variable that headers or the login take from the environment as a secret. Release the
 * workload in either case.
 */
int workload_load(struct workload *workload, const struct traffic_settings *settings,
                  const struct strlist *captures, const struct strlist *omitted_routes,
                  struct error *err);
void workload_release(struct workload *workload);
