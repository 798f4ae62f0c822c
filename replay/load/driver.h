/*
 * A load driver gives one build its work. The rounds know no more of the load than this table, so
 * a new kind of load is a file with one row, and a line in workload_load() that picks it.
 *
 * Work is handed out in batches. Both builds get the same batch, and play it in alternating turns.
 */
#pragma once

#include "replay/load/response_log.h"
#include "replay/load/same_cpu.h"
#include "util/process.h"

struct route_requests;
struct workload;

/* One started build, as its driver sees it. All is borrowed until the client is closed. */
struct load_target {
    const char *side; /* "base" or "candidate" */
    const char *url;
    const struct strlist *environment; /* that its commands get */
    const char *scratch;               /* a folder of its own */
    struct process *process;           /* of `run`; NULL if the service was already running */
};

struct load_batch {
    size_t first; /* the position in the workload, counted on past its end */
    size_t count;
    bool is_shared;                    /* another build plays between this one's turns */
    int64_t limit_ns;                  /* for the turns of one run of a command */
    struct response_log *response_log; /* may be NULL */

    const struct load_batch *other; /* the same batch of that other build, or NULL */

    /* The driver sets these. */
    bool is_done;
    struct running_threads threads; /* of a plain command, when its last turn ended */
    size_t operations;              /* what the cost is divided by */
    bool is_counted;                /* they are what a generator reported, and not its runs */
};

struct load_driver {
    const char *name; /* a result's "mode" */
    const char *unit; /* what one position in the workload is: "request" or "run" */
    /* The work goes to a process that outlives it, which gets ready and is warmed up. */
    bool has_service;
    /* A turn is a few whole requests. Otherwise it is a time slice of one run of a command. */
    bool interleaves_requests;

    /* Asks once whether a service is ready; `path` may be NULL. NULL without a service. */
    int (*probe)(const struct workload *workload, const char *url, const char *path,
                 struct error *err);
    /* Close `*client` whether or not this succeeds. */
    int (*open)(void **client, const struct workload *workload, const struct load_target *target,
                struct error *err);
    /* Readies a batch before any build has its first turn at it. May be NULL. */
    int (*begin)(void *client, struct load_batch *batch, struct error *err);
    /* Plays one turn of a few milliseconds. It is called until the batch is done. */
    int (*play)(void *client, struct load_batch *batch, struct error *err);
    /* Limits later batches to one route, or with NULL to none. NULL without a request list. */
    void (*select)(void *client, const struct route_requests *requests);
    void (*close)(void *client);

    /* Fails unless the work was done, and equally. `base` may be NULL, and so may this. */
    int (*check_work)(const struct response_log *base, const struct response_log *candidate,
                      struct strlist *warnings, struct error *err);
    /* Metrics by route, in the form of response_log_summarize_routes(). May be NULL. */
    json_t *(*summarize_routes)(const struct response_log *response_log);
};

/* Replays a request list. */
extern const struct load_driver http_driver;
/* The `run` command is itself the work, and must exit 0. */
extern const struct load_driver plain_command_driver;
/* Runs the `load` command against the service. */
extern const struct load_driver generator_driver;
