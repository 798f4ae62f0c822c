/*
 * Whether growth that short-lived processes showed goes on in a long life. A cache fills and stops.
 * A leak goes on, evenly, or in ever rarer steps as a doubling array does. A cache that is still
 * filling in the last quarter of the life cannot be told from a leak.
 */
#pragma once

/* The looks at one process, after equal numbers of requests. */
#define TREND_LOOKS 9

enum trend {
    TREND_LEVELS_OFF,
    TREND_GOES_ON,
    TREND_STEADY, /* in nearly every step, which what only fluctuates does under once in 100 */
};

/* `expected_gain` is what the short lives predict from one look to the next. */
enum trend trend_of(const double held[TREND_LOOKS], double expected_gain);
