#include "util/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* The signal may be delivered to another thread, so a sleeper also looks now and then. */
#define LONGEST_NAP_NS (50 * NS_PER_MS)

static atomic_int stop_signal;

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

double clock_seconds(int64_t duration_ns)
{
    return (double)duration_ns / (double)NS_PER_SECOND;
}

int clock_sleep(int64_t duration_ns, struct error *err)
{
    int64_t deadline = clock_now_ns() + duration_ns;

    for (int64_t left = duration_ns; left > 0 && !stop_signal; left = deadline - clock_now_ns())
        nanosleep(&(struct timespec){.tv_nsec = MIN_OF(left, LONGEST_NAP_NS)}, NULL);
    return interrupt_check(err);
}

static void note_signal(int number)
{
    stop_signal = number;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_signal};
    struct sigaction hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* nohup ignores SIGHUP on purpose. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

int interrupt_check(struct error *err)
{
    int number = stop_signal;

    if (!number)
        return 0;
    return error_set_kind(err, ERROR_INTERRUPTED, "stopped by a signal (%s)", strsignal(number));
}

bool interrupt_take(void)
{
    return atomic_exchange(&stop_signal, 0) != 0;
}
