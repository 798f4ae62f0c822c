/*
 * Corrects a CPU profile that was sampled by the wall clock. A thread that I/O has woken, or that
 * lost its core to the reader it woke, is sampled while it waits for a core, so the I/O calls look
 * several times too large and would take the blame for any rise. They get instead their part of
 * the kernel's charge.
 */
#pragma once

#include "profile/profile.h"
#include "util/proctree.h"

enum io_share {
    /* What the other samples leave, and at least the system time. */
    IO_IS_THE_REST,
    /* For a profiler in another process, which falls behind when it is itself kept waiting. */
    IO_IS_SYSTEM_TIME,
};

struct io_time {
    struct pid_list family;
    int64_t charged_ns;
    int64_t system_ns;
};

/* Around the window. The first takes the processes that are sampled. */
void io_time_begin(struct io_time *meter, const struct pid_list *processes);
void io_time_end(struct io_time *meter);
void io_time_release(struct io_time *meter);

/* Never makes the I/O calls' time larger. */
void io_time_correct(const struct io_time *meter, struct profile *window, enum io_share share,
                     bool (*is_io)(const struct profile_function *leaf));
