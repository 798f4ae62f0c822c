/* Captured requests, whichever format they came in, in the order in which they were made. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/arena.h"

struct header {
    const char *name;
    const char *value;
};

struct request {
    const char *method;
    const char *target; /* path and query, byte for byte */
    const char *host;   /* NULL if unknown */
    const struct header *headers;
    size_t header_count;
    const char *body;
    size_t body_size;
    bool body_is_lost;
    int status;      /* of the captured response; 0 if unknown */
    int64_t time_ns; /* since the epoch; 0 if unknown */
};
