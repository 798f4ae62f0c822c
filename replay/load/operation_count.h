/* How many operations a load generator says it did, read from what it printed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

struct operation_count {
    size_t total;
    size_t failed; /* of the total */
};

/* The pattern must be a POSIX extended regular expression with a group, which holds the number. */
int operation_count_check_pattern(const char *pattern, struct error *err);
/*
 * Adds up all matches of `pattern`. If that is NULL, it looks for the summaries of well-known
 * generators. Returns whether there was a count.
 */
bool operation_count_read(struct operation_count *count, const char *output, const char *pattern);
