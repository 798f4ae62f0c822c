#include "record/perf/events.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/perf/ring.h"
#include "record/sampler/kernel.h"
#include "util/alloc.h"
#include "util/clock.h"

enum {
    KIB = 1024,
    SMALLEST_RING = 64 * KIB,
    LARGEST_RING = 4096 * KIB,
    LARGEST_RING_FOR_SWITCHES = 16 * KIB * KIB,
    ALL_RINGS = 64 * KIB * KIB,
    SMALLEST_COPY = 8 * KIB,
    /* Most services fit in this, and a cut stack costs more than a lost sample. */
    USUAL_COPY = 40 * KIB,
    LARGEST_COPY = 60 * KIB, /* a record's size has 16 bits */
    FEWEST_SAMPLES_IN_RING = 16,
    WAKE_UPS_PER_RING = 4,
    RECORDERS_AT_ONCE = 2,
    /* So that a short-lived process's files are opened while /proc still leads to them. */
    LONGEST_SLEEP_MS = 100,
};

/* How long a busy machine may keep us from draining before samples are lost. */
#define RING_SPAN_NS (20 * NS_PER_MS)
/* On one CPU of a busy service. */
#define USUAL_SWITCH_PERIOD_NS (50 * NS_PER_US)

struct cpu {
    int number;
    struct ring ring;
    uint64_t due;  /* drain at least up to here */
    uint64_t head; /* and at most up to here */
    size_t next_size;
    uint64_t next_time;
};

struct perf_events {
    struct cpu_list online;
    struct cpu *cpus; /* those that have a ring */
    size_t cpu_count;
    struct pollfd *polled; /* each ring, and a spare */
    int *fds;
    size_t fd_count, fd_capacity;
    uint64_t spare[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static int open_event_with(struct perf_event_attr *attributes, int target, int cpu,
                           unsigned long flags)
{
    attributes->size = sizeof(*attributes);
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->disabled = 1;
    attributes->exclude_hv = 1;
    /* The default clock need not agree between CPUs. */
    attributes->use_clockid = 1;
    attributes->clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, attributes, target, cpu, -1,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

static int open_event(struct perf_event_attr *attributes, pid_t thread, int cpu)
{
    return open_event_with(attributes, thread, cpu, 0);
}

static bool can_sample_ourselves(bool in_kernel)
{
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = NS_PER_SECOND,
                                         .exclude_kernel = !in_kernel};
    int fd = open_event(&attributes, 0, -1);

    return fd >= 0 && close(fd) == 0;
}

bool perf_events_see_kernel(void)
{
    return can_sample_ourselves(true);
}

int64_t perf_events_period_ns(int64_t rate_hz)
{
    /* The kernel lowers its limit by itself on a slow machine, and throttles at the limit. */
    int64_t allowed_hz = kernel_setting("perf_event_max_sample_rate", INT32_MAX) * 3 / 4;

    return NS_PER_SECOND / MAX_OF(MIN_OF(rate_hz, allowed_hz), 1);
}

static int check_permission(struct error *err)
{
    enum { HIGHEST_USABLE_PARANOIA = 2 };

    if (can_sample_ourselves(false))
        return 0;
    error_record_errno(err, "perf_event_open is not available");

    long paranoia = kernel_setting("perf_event_paranoid", 0);

    if (paranoia > HIGHEST_USABLE_PARANOIA)
        return error_hint(err,
                          "kernel.perf_event_paranoid is %ld: run "
                          "'sudo sysctl kernel.perf_event_paranoid=1'",
                          paranoia);
    return error_hint(err, "a container's seccomp filter forbids it unless the container is "
                           "started with '--cap-add PERFMON'");
}

/* Rings are locked memory, of which a user gets an allowance per CPU and then RLIMIT_MEMLOCK. */
static size_t plan_ring_size(size_t cpu_count, size_t size)
{
    enum { USUAL_ALLOWANCE_KIB = 516 };
    size_t share = ALL_RINGS / cpu_count;
    struct rlimit limit;

    if (geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < ALL_RINGS) {
        size_t allowance = (size_t)kernel_setting("perf_event_mlock_kb", USUAL_ALLOWANCE_KIB) * KIB;

        share = (allowance + limit.rlim_cur / cpu_count) / RECORDERS_AT_ONCE;
    }
    while (size > SMALLEST_RING && size > share)
        size /= 2;
    return size;
}

/* From the planned ring and not the granted one, so that two recorders cut stacks alike. */
static uint32_t plan_copy_size(size_t ring_size, int64_t period_ns)
{
    size_t samples = (size_t)MAX_OF(RING_SPAN_NS / period_ns, 1);
    size_t size =
        MIN_OF(MAX_OF(ring_size / samples, USUAL_COPY), ring_size / FEWEST_SAMPLES_IN_RING);

    return (uint32_t)CLAMP(size / KIB * KIB, SMALLEST_COPY, LARGEST_COPY);
}

static void close_rings(struct perf_events *events)
{
    for (; events->cpu_count; events->cpu_count--) {
        struct ring *ring = &events->cpus[events->cpu_count - 1].ring;

        ring_unmap(ring);
        close(ring->fd);
    }
}

/* Each belongs to an idle event of our own, which unlike a thread's cannot end early. */
static int open_rings(struct perf_events *events, size_t size, struct error *err)
{
    struct perf_event_attr attributes = {.config = PERF_COUNT_SW_DUMMY,
                                         .exclude_kernel = 1,
                                         .watermark = 1,
                                         .wakeup_watermark = (uint32_t)(size / WAKE_UPS_PER_RING)};

    for (size_t i = 0; i < events->online.count; i++) {
        int number = events->online.numbers[i];
        struct cpu *cpu = &events->cpus[events->cpu_count];
        int fd = open_event(&attributes, getpid(), number);

        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return error_errno(err, "perf_event_open failed on CPU %d", number);
        if (ring_map(&cpu->ring, fd, size) < 0) {
            error_record_errno(err, "cannot map a buffer of %zu KiB for samples", size / KIB);
            close(fd);
            return error_hint(err, "raise 'ulimit -l' or kernel.perf_event_mlock_kb");
        }
        cpu->number = number;
        events->polled[events->cpu_count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    return 0;
}

static int open_largest_rings(struct perf_events *events, size_t size, struct error *err)
{
    for (; open_rings(events, size, err) < 0; size /= 2) {
        close_rings(events);
        if (size == SMALLEST_RING)
            return -1;
    }
    return 0;
}

static int attach(struct perf_events *events, struct perf_event_attr *attributes, pid_t thread,
                  struct error *err)
{
    for (size_t i = 0; i < events->cpu_count; i++) {
        int fd = open_event(attributes, thread, events->cpus[i].number);

        if (fd < 0 && errno == ESRCH)
            return 0;
        if (fd < 0) {
            bool lacks_files = errno == EMFILE;

            error_record_errno(err, "cannot sample process %d", thread);
            return error_hint(
                err, lacks_files ? "each thread takes a file on each CPU: raise 'ulimit -n'"
                                 : "run profduel as the same user as the process, or as root");
        }
        *ARRAY_PUSH(events->fds, events->fd_count, events->fd_capacity) = fd;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->cpus[i].ring.fd) < 0 && errno != ENODEV)
            return error_errno(err, "cannot collect the samples of process %d", thread);
    }
    return 0;
}

static int attach_all(struct perf_events *events, struct perf_event_attr *attributes,
                      const struct pid_list *pids, struct error *err)
{
    AUTO_PID_LIST threads = {0};

    /* All are listed first: one that starts later inherits its events, and must not get more. */
    for (size_t i = 0; i < pids->count; i++)
        kernel_list_threads(pids->pids[i], &threads);
    kernel_allow_open_files((threads.count + 1) * events->cpu_count);
    for (size_t i = 0; i < threads.count; i++)
        if (attach(events, attributes, threads.pids[i], err) < 0)
            return -1;
    if (!events->fd_count)
        return error_set_kind(err, ERROR_NOT_FOUND, "the processes to sample have ended");
    return 0;
}

static struct perf_events *new_without_rings(void)
{
    struct perf_events *events = xcalloc(1, sizeof(*events));

    kernel_list_online_cpus(&events->online);
    events->cpus = xcalloc(events->online.count, sizeof(*events->cpus));
    events->polled = xcalloc(events->online.count + 1, sizeof(*events->polled));
    return events;
}

int perf_events_probe(struct error *err)
{
    if (check_permission(err) < 0)
        return -1;

    /* There must be room for both sides of a comparison, so that they get the same sampler. */
    struct perf_events *events = new_without_rings();
    int status = open_rings(events, (size_t)RECORDERS_AT_ONCE * SMALLEST_RING, err);

    perf_events_free(events);
    return status;
}

int perf_events_new(struct perf_events **result, const struct pid_list *pids, int64_t period_ns,
                    enum stack_copy copy, struct error *err)
{
    struct perf_events *events = new_without_rings();
    bool on_switches = period_ns == PERF_EVERY_SWITCH;
    size_t ring_size = plan_ring_size(events->online.count,
                                      on_switches ? LARGEST_RING_FOR_SWITCHES : LARGEST_RING);
    struct perf_event_attr attributes = {
        .config = on_switches ? PERF_COUNT_SW_CONTEXT_SWITCHES : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = on_switches ? 1 : (uint64_t)period_ns,
        .sample_stack_user =
            copy == STACK_COPY_SHORT
                ? SMALLEST_COPY
                : plan_copy_size(ring_size, on_switches ? USUAL_SWITCH_PERIOD_NS : period_ns),
        .context_switch = on_switches,
        .inherit = 1,
        .exclude_kernel = !perf_events_see_kernel(),
    };

    decoder_describe_records(&attributes);
    if (open_largest_rings(events, ring_size, err) < 0 ||
        attach_all(events, &attributes, pids, err) < 0) {
        perf_events_free(events);
        return -1;
    }
    *result = events;
    return 0;
}

static int attach_cgroup(struct perf_events *events, struct perf_event_attr *attributes,
                         int cgroup_fd, struct error *err)
{
    for (size_t i = 0; i < events->cpu_count; i++) {
        int fd =
            open_event_with(attributes, cgroup_fd, events->cpus[i].number, PERF_FLAG_PID_CGROUP);

        if (fd < 0) {
            error_record_errno(err, "perf_event_open cannot sample a cgroup");
            return error_hint(err, err->kind == ERROR_DENIED
                                       ? "it takes CAP_PERFMON"
                                       : "it takes Linux 5.7, with the perf_event controller "
                                         "not mounted as cgroup v1");
        }
        *ARRAY_PUSH(events->fds, events->fd_count, events->fd_capacity) = fd;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->cpus[i].ring.fd) < 0)
            return error_errno(err, "cannot collect the samples of a cgroup");
    }
    return 0;
}

int perf_events_new_for_cgroups(struct perf_events **result, const int *cgroup_fds, size_t count,
                                int64_t period_ns, struct error *err)
{
    /* The rings are resident memory of an agent that is always there. */
    enum { FRUGALITY = 2 };
    struct perf_events *events = new_without_rings();
    size_t ring_size = plan_ring_size(FRUGALITY * events->online.count, LARGEST_RING);
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_stack_user = plan_copy_size(ring_size, period_ns),
        .exclude_idle = 1,
    };

    decoder_describe_records(&attributes);
    attributes.sample_type |= PERF_SAMPLE_CGROUP;
    kernel_allow_open_files((count + 1) * events->online.count);

    int status = check_permission(err) < 0 ? -1 : open_largest_rings(events, ring_size, err);

    for (size_t i = 0; i < count && status == 0; i++)
        status = attach_cgroup(events, &attributes, cgroup_fds[i], err);
    if (status < 0) {
        perf_events_free(events);
        return -1;
    }
    *result = events;
    return 0;
}

void perf_events_free(struct perf_events *events)
{
    if (!events)
        return;
    for (size_t i = 0; i < events->fd_count; i++)
        close(events->fds[i]);
    close_rings(events);
    free(events->fds);
    free(events->polled);
    free(events->cpus);
    free(events->online.numbers);
    free(events);
}

void perf_events_switch(struct perf_events *events, bool on)
{
    for (size_t i = 0; i < events->fd_count; i++)
        ioctl(events->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool perf_events_wait(struct perf_events *events, int stop_fd)
{
    struct pollfd *stop = &events->polled[events->cpu_count];

    *stop = (struct pollfd){.fd = stop_fd, .events = POLLIN};
    poll(events->polled, events->cpu_count + 1, LONGEST_SLEEP_MS);
    return !stop->revents;
}

static void peek(struct cpu *cpu)
{
    struct perf_event_header header;

    cpu->next_size = 0;
    if (cpu->ring.tail >= cpu->head)
        return;
    ring_read(&cpu->ring, 0, &header, sizeof(header));
    cpu->next_size = header.size;
    ring_read(&cpu->ring,
              header.type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET
                                                : header.size - sizeof(cpu->next_time),
              &cpu->next_time, sizeof(cpu->next_time));
}

/* NULL once all that is due has been taken. */
static struct cpu *find_earliest(struct perf_events *events)
{
    struct cpu *earliest = NULL;
    bool is_any_due = false;

    for (struct cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
        is_any_due |= cpu->ring.tail < cpu->due;
        if (cpu->next_size && (!earliest || cpu->next_time < earliest->next_time))
            earliest = cpu;
    }
    return is_any_due ? earliest : NULL;
}

void perf_events_drain(struct perf_events *events, struct decoder *decoder)
{
    /* Whatever led to a record of the first look, on any CPU, is there by the second. */
    for (size_t i = 0; i < events->cpu_count; i++)
        events->cpus[i].due = ring_head(&events->cpus[i].ring);
    for (size_t i = 0; i < events->cpu_count; i++) {
        events->cpus[i].head = ring_head(&events->cpus[i].ring);
        peek(&events->cpus[i]);
    }
    for (struct cpu *cpu; (cpu = find_earliest(events)); peek(cpu)) {
        decoder_take(decoder, ring_record(&cpu->ring, cpu->next_size, events->spare),
                     cpu->next_size);
        ring_consume(&cpu->ring, cpu->next_size);
    }
}
