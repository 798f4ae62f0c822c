#include "record/ebpf/clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/sampler/kernel.h"
#include "util/alloc.h"
#include "util/clock.h"

/* One of `thread` and `cpu` is -1, for any. */
static int start_event(struct ebpf_clock *clock, const struct ebpf_program *program,
                       int64_t period_ns, pid_t thread, int cpu, struct error *err)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .disabled = 1,
        .inherit = cpu < 0,
        .exclude_idle = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return errno == ENODEV || errno == ESRCH ? 0 : error_errno(err, "perf_event_open failed");
    *ARRAY_PUSH(clock->fds, clock->count, clock->capacity) = fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program->sampling)) < 0 ||
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
        return error_errno(err, "cannot attach to the CPU clock");
    return 0;
}

static int start_on_threads(struct ebpf_clock *clock, const struct ebpf_program *program,
                            const struct pid_list *pids, int64_t period_ns, struct error *err)
{
    AUTO_PID_LIST tree = {0};
    AUTO_PID_LIST threads = {0};

    for (size_t i = 0; i < pids->count; i++)
        pid_list_add(&tree, pids->pids[i]);
    kernel_add_descendants(&tree);
    /* All are listed first: one that starts later inherits its event, and must not get another. */
    for (size_t i = 0; i < tree.count; i++)
        kernel_list_threads(tree.pids[i], &threads);
    kernel_allow_open_files(threads.count);
    for (size_t i = 0; i < threads.count; i++)
        if (start_event(clock, program, period_ns, threads.pids[i], -1, err) < 0)
            return -1;
    return 0;
}

int ebpf_clock_start(struct ebpf_clock *clock, const struct ebpf_program *program,
                     const struct pid_list *pids, int64_t period_ns, struct error *err)
{
    struct cpu_list cpus = {0};
    int status = 0;

    if (pids->count && period_ns < NS_PER_MS)
        return start_on_threads(clock, program, pids, period_ns, err);
    kernel_list_online_cpus(&cpus);
    kernel_allow_open_files(cpus.count);
    for (size_t i = 0; status == 0 && i < cpus.count; i++)
        status = start_event(clock, program, period_ns, -1, cpus.numbers[i], err);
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
