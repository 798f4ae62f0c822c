/* Brings fresh processes to the cost per request that they will keep, and finds what to pin. */
#pragma once

#include "replay/budget.h"
#include "replay/turns.h"

/* Plays so many requests to each instance, and primes its profiler on the way. */
int warmup_repeat(struct turns *turns, size_t requests, struct error *err);
/* Plays until CPU per request is flat on every side, and notes how many requests that took. */
int warmup_find(struct turns *turns, struct warmup *warmup, struct error *err);
