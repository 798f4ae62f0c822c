/* Tells what a service runs on, so that it gets a profiler that speaks its language. */
#pragma once

#include <stdint.h>

#include "record/sampler/sampler.h"

struct runtime {
    const char *name;           /* "native", "go", "node", "python", "jvm", "ruby"... */
    const char *sampler;        /* for CPU; NULL: a native one */
    const char *memory_sampler; /* for every other type; NULL: a native one */
    const char *recipe; /* set where there is no built-in profiler: what to put in the config */
    int64_t least_warmup_requests;
    int64_t default_budget_ns;
    bool varies_by_start; /* each process settles at a cost of its own, by its JIT's luck */
    /* Two processes warm up so alike that the rest of a long warm-up can be measured. */
    bool warms_up_evenly;
    bool keeps_frame_pointers;
};

/* The member that serves: on $PORT, else on any port, else the busiest. There must be one. */
pid_t runtime_main_process(const struct pid_list *family);
/* Judges by the family's executables and libraries, past shells and launchers. Never NULL. */
const struct runtime *runtime_detect(const struct pid_list *family);
/* The same for one process, and by the name of one executable or library alone. */
const struct runtime *runtime_of_process(pid_t pid);
const struct runtime *runtime_of_module(const char *path);
/* Whether a native sampler would see only the runtime, and not the program. */
bool runtime_is_interpreter(const struct runtime *runtime);
/* For a command that has not started: judges by the program's name or "#!" line. Never NULL. */
const struct runtime *runtime_of_program(const char *program);

/*
 * Adds the members of the family, and their descendants, that run on the named runtime. Allows a
 * launcher a few seconds to start the first, and fails if it does not. A command that is over
 * already has none, which is no failure.
 */
int runtime_find_processes(const char *name, const struct record_target *target,
                           struct pid_list *found, struct error *err);

extern const struct sampler go_pprof_sampler;
extern const struct sampler node_sampler;
extern const struct sampler python_sampler;
extern const struct sampler ruby_sampler;
extern const struct sampler php_sampler;
extern const struct sampler jvm_sampler;
extern const struct sampler command_sampler;
