/* Numbered things in the order of a value. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct ranked {
    double value;
    uint32_t number;
};

/* Sorts by falling value, and gives how many of the first `most` are above `least`. */
size_t keep_largest(struct ranked *items, size_t count, size_t most, double least);
