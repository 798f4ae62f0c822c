/*
 * One start of one build: its port and state folder, set-up, process tree, and teardown. Errors
 * name the side and carry the end of the service's output.
 */
#pragma once

#include "replay/load/workload.h"
#include "util/process.h"

struct service_spec {
    const char *side;   /* "base" or "candidate" */
    const char *folder; /* where its commands run */
    const char *run;    /* NULL for one that is already running, at `url` and as `running` */
    const char *ready;  /* a path, "tcp" or a command; NULL leaves it to the load driver */
    const char *setup;
    const char *teardown;
    const char *pid_command; /* prints the processes to sample, if `run` is not their parent */
    const char *url;         /* NULL: on 127.0.0.1 */
    int port;                /* 0: a free one */
    bool uses_tls;
    int64_t ready_timeout_ns;
    int64_t setup_timeout_ns; /* for the teardown too */
    struct pid_list running;
    struct dependencies *dependencies; /* reset before each start; may be NULL */
};

struct service;

/* Makes an empty STATE_DIR in `folder`, and runs the set-up command. Borrows the spec. */
int service_new(struct service **service, const struct service_spec *spec, const char *folder,
                const struct strlist *environment, unsigned *port_cursor, struct error *err);
/* Runs the teardown command if service_stop() has not, and kills what is left. */
void service_free(struct service *service);

/* `prefix` has the words, if any, that run the shell. A `held` one waits for process_resume(). */
int service_start(struct service *service, const struct strlist *prefix,
                  const struct strlist *environment, bool held, struct error *err);
int service_await_ready(struct service *service, const struct workload *workload,
                        struct error *err);
/* SIGTERM, SIGKILL after `grace_ns`, then the teardown command. */
int service_stop(struct service *service, int64_t grace_ns, struct error *err);

const char *service_url(const struct service *service);
/* What its commands get, as in a process_spec. */
const struct strlist *service_environment(const struct service *service);
/* NULL for one that was already running. */
struct process *service_process(const struct service *service);
/* Adds the processes to sample, as they are now. */
void service_list_processes(const struct service *service, struct pid_list *list);
int64_t service_cpu_ns(const struct service *service);
/* Whether those processes are known to hold the port that requests go to. */
bool service_owns_port(const struct service *service);

int service_check_alive(struct service *service, struct error *err);
/* Completes an error from talking to the service: if it died, that is the cause. Returns -1. */
int service_explain(struct service *service, struct error *err);
