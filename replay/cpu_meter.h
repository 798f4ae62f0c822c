/* An instance's CPU time from one moment on, by the kernel's accounting and without a sampler. */
#pragma once

#include "record/sampler/thread_meter.h"
#include "replay/instance.h"

struct cpu_meter {
    int64_t start_cpu_ns;
    struct thread_meter uncounted;
};

/* Leaves out the threads that the instance's profiles leave out, such as a JIT's. */
void cpu_meter_start(struct cpu_meter *meter, const struct instance *instance);
int64_t cpu_meter_read_ns(const struct cpu_meter *meter, const struct instance *instance);
void cpu_meter_release(struct cpu_meter *meter);
