/* Time, in nanoseconds, and the signals that cut a wait short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* CLOCK_MONOTONIC, for durations and deadlines. */
int64_t clock_now_ns(void);
/* Since the Unix epoch. */
int64_t clock_wall_ns(void);
double clock_seconds(int64_t duration_ns);
/* Fails with ERROR_INTERRUPTED as soon as a stop signal has arrived. */
int clock_sleep(int64_t duration_ns, struct error *err);

/* From now on SIGINT, SIGTERM and SIGHUP ask for an orderly stop. Every long loop must poll. */
void interrupt_catch(void);
/* Fails with ERROR_INTERRUPTED once a stop signal has arrived. */
int interrupt_check(struct error *err);
/* For a command whose normal end is a stop signal: whether one came, which is then forgotten. */
bool interrupt_take(void);
