/* From both sides' logs of calls to their counts by request. */
#pragma once

#include "replay/dependency/dependencies.h"
#include "stats/model/call_counts.h"

/* Adds the dependencies that both sides have, and warns of the others. */
void tally_list_dependencies(struct call_counts *counts,
                             struct dependencies *const sides[SIDE_COUNT],
                             struct strlist *warnings);
/*
 * Adds the statements, and the calls to each request. A request's period is its number, and the
 * period after the last request is the idle one.
 */
void tally_calls(struct call_counts *counts, struct dependencies *const sides[SIDE_COUNT],
                 struct strlist *warnings);
