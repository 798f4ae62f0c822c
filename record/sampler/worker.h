/* A sampler's background thread. It gets no signals, and runs until it is told to stop. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

/* A zeroed worker is stopped. */
struct worker {
    pthread_t thread;
    int stop_fd; /* becomes readable when the thread should return */
    bool is_running;
};

int worker_start(struct worker *worker, void *(*run)(void *), void *argument, struct error *err);
/* For the thread: asks to get a CPU soon after each wake-up, though no more of it than before. */
void worker_ask_for_promptness(void);
/* For the thread: sleeps, and returns false as soon as it should stop. */
bool worker_sleep(const struct worker *worker, int64_t duration_ns);
/* Waits for the thread, if there is one. */
void worker_stop(struct worker *worker);
