/* One build in one round: its service, the http client that talks to it, and its recorder. */
#pragma once

#include "record/recorder.h"
#include "replay/service.h"

/* What all the rounds of a run share. */
struct run_context {
    const struct request_list *request_list; /* NULL where the command itself is the workload */
    const struct http_client_options *http_client;
    const char *scratch;
    struct strlist environment; /* changes for every command, as in a process_spec */
    int64_t command_limit_ns;   /* for one run of a plain command; the pilot sets it */
    unsigned port_cursor;
    unsigned starts;
};

/* What one build did in one round. */
struct round_result {
    struct profile_list windows;       /* each with its request count */
    struct response_log *response_log; /* NULL without a request list */
    size_t requests;
    int64_t peak_resident_bytes;
    struct strlist binaries; /* that it had loaded, by content */
    struct strlist archives; /* the jars that it had open, by inode */
};

struct instance {
    struct run_context *context;
    const struct service_spec *recipe;
    char *folder;
    char *recorder_folder;
    struct record_settings record;
    struct service *service;
    struct http_client *http_client;
    struct recorder *recorder;
};

/* `record` may be NULL. Release the instance whether or not this succeeds. */
int instance_start(struct instance *instance, struct run_context *context,
                   const struct service_spec *recipe, const struct record_settings *record,
                   struct error *err);
/* Waits until the service is ready, and logs in. */
int instance_connect(struct instance *instance, struct error *err);
int instance_play(struct instance *instance, size_t first, size_t count,
                  struct response_log *response_log, struct error *err);
/* Lets the warm-up mend what the profiler's first start does to a JIT. */
int instance_prime(struct instance *instance, struct error *err);
int instance_begin_window(struct instance *instance, int64_t expected_ns, struct error *err);
int instance_end_window(struct instance *instance, struct error *err);
/* Notes which files the running service consists of. */
void instance_list_files(const struct instance *instance, struct round_result *outcome);
/* Stops the service and adds its profiles to an outcome whose `requests` is set. */
int instance_finish(struct instance *instance, struct round_result *outcome, struct error *err);
void instance_release(struct instance *instance);

void round_result_release(struct round_result *outcome);
