/* The one cost that a bisection follows through the results of its checks. */
#pragma once

#include "gate/bisect/search.h"
#include "util/json.h"

/* Without a function or a route, it is the whole service. */
struct bisect_subject {
    const char *function; /* a pattern */
    const char *route;
    const char *type;
};

/*
 * Completes what the user asked for from the result of the whole range: its first fitting
 * regression, else its first measure. The text is borrowed from the result. Fails if the result
 * knows no such function or route.
 */
int subject_settle(struct bisect_subject *subject, const json_t *result, struct error *err);
/* A result that does not mention it shows no rise. */
struct rise subject_rise(const struct bisect_subject *subject, const json_t *result);
