#include "record/ebpf/clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/sampler/kernel.h"
#include "util/alloc.h"

static int start_on_cpu(struct ebpf_clock *clock, int program, int64_t period_ns, int cpu,
                        struct error *err)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .disabled = 1,
        .exclude_idle = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return errno == ENODEV ? 0 : error_errno(err, "perf_event_open failed on CPU %d", cpu);
    *ARRAY_PUSH(clock->fds, clock->count, clock->capacity) = fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) < 0 || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
        return error_errno(err, "cannot attach to the clock of CPU %d", cpu);
    return 0;
}

int ebpf_clock_start(struct ebpf_clock *clock, const struct ebpf_program *program,
                     int64_t period_ns, struct error *err)
{
    struct cpu_list cpus = {0};
    int status = 0;

    kernel_list_online_cpus(&cpus);
    kernel_allow_open_files(cpus.count);
    for (size_t i = 0; status == 0 && i < cpus.count; i++)
        status = start_on_cpu(clock, bpf_program__fd(program->sampling), period_ns, cpus.numbers[i],
                              err);
    free(cpus.numbers);
    return status;
}

void ebpf_clock_stop(struct ebpf_clock *clock)
{
    /* A child that is between its fork and its exec holds the events too, so closing won't do. */
    for (size_t i = 0; i < clock->count; i++)
        ioctl(clock->fds[i], PERF_EVENT_IOC_DISABLE, 0);
    for (size_t i = 0; i < clock->count; i++)
        close(clock->fds[i]);
    free(clock->fds);
    *clock = (struct ebpf_clock){0};
}
