#include "profile/record/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/clock.h"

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
