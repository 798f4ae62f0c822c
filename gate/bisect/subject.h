/* The one cost that a bisection follows through the results of its checks. */
#pragma once

#include "gate/bisect/search.h"
#include "util/json.h"

/* Without a function or a route, it is the whole service. */
struct bisect_subject {
    const char *function; /* a pattern */
    const char *route;
    const char *type;
    const char *measure; /* of a series, such as the median or the tail; no flag sets it */
};

/*
 * Completes what the user asked for from the result of the whole range: its first fitting
 * regression, else a route's series that rose most clearly, else its first measure. The text is
 * borrowed from the result. Fails if the result knows no such function, route or type.
 */
int subject_settle(struct bisect_subject *subject, const json_t *result, struct error *err);
/* A result that does not mention it shows no rise. */
struct rise subject_rise(const struct bisect_subject *subject, const json_t *result);
