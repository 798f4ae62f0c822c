#include "record/sampler/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

int worker_start(struct worker *worker, void *(*run)(void *), void *argument, struct error *err)
{
    sigset_t all;
    sigset_t before;

    worker->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (worker->stop_fd < 0)
        return error_errno(err, "cannot start the sampling thread");
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int failure = pthread_create(&worker->thread, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        close(worker->stop_fd);
        errno = failure;
        return error_errno(err, "cannot start the sampling thread");
    }
    worker->is_running = true;
    return 0;
}

void worker_ask_for_promptness(void)
{
    /* struct sched_attr, which only some libcs declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } wish = {
        .size = sizeof(wish), .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = SHORTEST_SLICE_NS};

    /* Since Linux 6.12 a short time slice lets a thread preempt others; before, it is ignored. */
    syscall(SYS_sched_setattr, 0, &wish, 0);
    /* With the usual slack we would wake with the target's own timers, and so in step with it. */
    prctl(PR_SET_TIMERSLACK, 1);
}

bool worker_sleep(const struct worker *worker, int64_t duration_ns)
{
    struct pollfd stop = {.fd = worker->stop_fd, .events = POLLIN};
    int64_t wait_ns = MAX_OF(duration_ns, 0);
    struct timespec timeout = {wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND};

    return ppoll(&stop, 1, &timeout, NULL) <= 0;
}

void worker_stop(struct worker *worker)
{
    if (!worker->is_running)
        return;
    eventfd_write(worker->stop_fd, 1);
    pthread_join(worker->thread, NULL);
    close(worker->stop_fd);
    worker->is_running = false;
}
