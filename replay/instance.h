/* One build in one round: its service, the load driver's client for it, and its recorder. */
#pragma once

#include "record/recorder.h"
#include "replay/service.h"

/* What all the rounds of a run share. */
struct run_context {
    const struct workload *workload;
    const char *scratch;
    struct strlist environment; /* changes for every command, as in a process_spec */
    int64_t command_limit_ns;   /* for one run of a command; the pilot sets it */
    unsigned round;             /* counted from 1 through all measures; 0 during the pilot */
    unsigned port_cursor;
    unsigned starts;
    struct idle_pair *idle_pair; /* is offered each round's processes; may be NULL */
};

/* From the start of `run` until the service is ready; zero if it was not measured. */
struct startup {
    int64_t elapsed_ns;
    int64_t cpu_ns;
};

/* The start of a fresh process's warm-up; zero if it was not measured. */
struct first_pass {
    int64_t cpu_ns;
    size_t operations;
};

/* What one build did in one round. */
struct round_result {
    struct profile_list windows; /* each with its request count */
    struct response_log *response_log;
    json_t *routes;  /* metrics by route; NULL if the driver has none */
    size_t requests; /* or the runs or operations that the cost is divided by */
    int64_t peak_resident_bytes;
    struct startup startup;
    struct first_pass first_pass;
    struct strlist binaries; /* that it had loaded, by content */
    struct strlist archives; /* the jars that it had open, by inode */
};

struct instance {
    struct run_context *context;
    const struct service_spec *spec;
    char *folder;
    char *recorder_folder;
    struct record_settings record;
    struct service *service;
    void *client; /* the load driver's */
    struct recorder *recorder;
    struct strlist profiler_environment;
    int64_t launch_ns;
    bool is_ready;
    bool outlives_round; /* so instance_finish() leaves the service running */
    struct startup startup;
};

/* `record` may be NULL. Release the instance whether or not this succeeds. */
int instance_start(struct instance *instance, struct run_context *context,
                   const struct service_spec *spec, const struct record_settings *record,
                   struct error *err);
/* The two halves of instance_start(): all that comes before `run`, and `run`. */
int instance_prepare(struct instance *instance, struct run_context *context,
                     const struct service_spec *spec, const struct record_settings *record,
                     struct error *err);
/* With `is_whole_run` in its record settings, a service is recorded from here on. */
int instance_launch(struct instance *instance, struct error *err);
/* Waits until a service is ready, and notes what that took. */
int instance_await_ready(struct instance *instance, struct error *err);
/* Waits so if need be, and opens the driver's client. */
int instance_connect(struct instance *instance, struct error *err);
/* A plain command is launched here, which opens its window if it has a recorder. */
int instance_begin_batch(struct instance *instance, struct load_batch *batch, struct error *err);
/* Plays one turn of the batch. */
int instance_play(struct instance *instance, struct load_batch *batch, struct error *err);
/* Runs the profiler once, since its first start makes a JIT discard compiled code. */
int instance_prime_profiler(struct instance *instance, struct error *err);
int instance_begin_window(struct instance *instance, int64_t expected_ns, struct error *err);
int instance_end_window(struct instance *instance, struct error *err);
/* Notes which files the running service consists of. */
void instance_list_files(const struct instance *instance, struct round_result *result);
/* Stops the service and adds its profiles to a result whose `requests` is set. */
int instance_finish(struct instance *instance, struct round_result *result, struct error *err);
void instance_release(struct instance *instance);

void round_result_release(struct round_result *result);
