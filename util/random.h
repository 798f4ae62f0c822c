/* Seeded pseudo-random numbers (SplitMix64): repeatable, and not for secrets. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state; /* any seed */
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t value = random->state += 0x9E3779B97F4A7C15ULL;

    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL;
    return value ^ (value >> 31);
}

/* Above 0 and below 1. */
static inline double random_fraction(struct random *random)
{
    return ((double)(random_next(random) >> 12) + 0.5) / (double)(1ULL << 52);
}

static inline uint64_t random_below(struct random *random, uint64_t limit)
{
    return random_next(random) % limit;
}
