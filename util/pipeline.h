/*
 * Jobs that are prepared on all cores but finished one at a time and in order, so that the outcome
 * does not depend on the threads' timing. Only a few prepared results exist at once.
 */
#pragma once

#include <stddef.h>

#include "util/error.h"

struct pipeline {
    size_t job_count;
    void *context;
    /* Runs on any thread, beside the others. Sets `*result` to something other than NULL. */
    int (*prepare)(void *context, size_t job, void **result, struct error *err);
    /* Borrows the result. */
    int (*finish)(void *context, size_t job, void *result, struct error *err);
    void (*discard)(void *result);
};

/* Fails with the error of the earliest job that fails. */
int pipeline_run(const struct pipeline *pipeline, struct error *err);

/* The same for jobs that have no result to finish. */
typedef int (*pipeline_task)(void *context, size_t job, struct error *err);
int pipeline_run_tasks(size_t count, pipeline_task task, void *context, struct error *err);
