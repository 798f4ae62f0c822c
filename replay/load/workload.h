/* The work that a config gives each build, and the driver that plays it. */
#pragma once

#include "replay/load/driver.h"
#include "replay/load/http_client.h"
#include "replay/load/settings.h"
#include "util/json.h"

struct generator_spec {
    const char *command;
    const char *count_pattern; /* may be NULL */
    const char *folder;        /* where it runs; the caller of workload_load() sets it */
};

struct workload {
    const struct load_driver *driver;
    struct request_list *request_list; /* NULL unless the driver replays one */
    struct http_client_options http_client;
    struct generator_spec generator;
    json_t *counts;          /* {"read", "skipped", "filtered", "sent", "reasons": {...}} */
    struct strlist warnings; /* skipped requests, lost bodies, what looks like a secret */
    struct arena arena;
};

/*
 * Reads `captures` (files or folders), filters them by the settings, and leaves out the routes in
 * `omitted_routes`. Nothing left to send is an error that says where the requests went. Registers
 * every variable that headers or the login take from the environment as a secret. Release the
 * workload in either case. Without captures, the workload is the `load` command, or else the plain
 * command.
 */
int workload_load(struct workload *workload, const struct traffic_settings *settings,
                  const struct strlist *captures, const struct strlist *omitted_routes,
                  struct error *err);
void workload_release(struct workload *workload);

/* Fails unless the logs show that the work was done, and equally. `base` may be NULL. */
int workload_check_work(const struct workload *workload, const struct response_log *base,
                        const struct response_log *candidate, struct strlist *warnings,
                        struct error *err);
