/* The value of a Profduel-Accept trailer: "FUNCTION +25% reason", "total +3% reason", or a route.
 */
#pragma once

#include "stats/model/comparison.h"

struct accepts {
    struct limit *limits; /* for functions and the total */
    const char **texts;   /* of each, as written */
    size_t count;
    struct limit *routes; /* the pattern is the route; a limit of 0 is none */
    size_t route_count;
    struct limit *phases; /* the pattern is a metric's type, such as "startup" */
    size_t phase_count;
};

/* All lives in `arena`. `values` may be NULL. A malformed value is skipped, with a warning. */
struct accepts accepts_parse(const struct strlist *values, struct arena *arena,
                             struct strlist *warnings);
/* Appends the routes that are accepted, which are to be left out on both sides. */
void accepts_list_routes(const struct strlist *values, struct strlist *routes);
