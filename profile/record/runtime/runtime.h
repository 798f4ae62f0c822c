/* Tells what a service runs on, so that it gets a profiler that speaks its language. */
#pragma once

#include <stdint.h>

#include "profile/record/sampler.h"

struct runtime {
    const char *name;    /* "native", "go", "node", "python", "jvm" */
    const char *sampler; /* for CPU; NULL: a native one */
    const char *recipe;  /* set where there is no built-in profiler: what to put in the config */
    int64_t least_warmup_requests;
    int64_t default_budget_ns;
};

/* Judges by the family's executables and libraries, past shells and launchers. Never NULL. */
const struct runtime *runtime_detect(const struct pid_list *family);

extern const struct sampler go_pprof_sampler;
extern const struct sampler node_sampler;
extern const struct sampler python_sampler;
extern const struct sampler jvm_sampler;
extern const struct sampler command_sampler;
