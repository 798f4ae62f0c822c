#include "replay/cpu_meter.h"

/* The supervisor also knows the time of the children that have ended. */
static int64_t charged_ns(const struct instance *instance)
{
    struct process *process = service_process(instance->service);

    return process && !instance->spec->pid_command ? process_tree_cpu_ns(process)
                                                   : service_cpu_ns(instance->service);
}

void cpu_meter_start(struct cpu_meter *meter, const struct instance *instance)
{
    const char *const *names =
        instance->recorder ? recorder_sampler(instance->recorder)->uncounted_threads : NULL;
    AUTO_PID_LIST family = {0};

    if (names)
        service_list_processes(instance->service, &family);
    thread_meter_start(&meter->uncounted, names, &family);
    meter->start_cpu_ns = charged_ns(instance);
}

int64_t cpu_meter_read_ns(const struct cpu_meter *meter, const struct instance *instance)
{
    int64_t used_ns = charged_ns(instance) - meter->start_cpu_ns;
    AUTO_PID_LIST family = {0};

    if (meter->uncounted.names)
        service_list_processes(instance->service, &family);
    used_ns -= thread_meter_read_ns(&meter->uncounted, &family);
    return MAX_OF(used_ns, 0);
}

void cpu_meter_release(struct cpu_meter *meter)
{
    thread_meter_release(&meter->uncounted);
}
