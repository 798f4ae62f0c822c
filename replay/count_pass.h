/*
 * The pass that counts calls. Each build starts behind relays and serves the same requests, one at
 * a time, so that each call belongs to one request. No time from this pass enters a round.
 */
#pragma once

#include "replay/round.h"
#include "stats/model/call_counts.h"

/*
 * Both services have dependencies, and the workload has a request list. Only the dependencies that
 * both sides name are counted. The servers keep their state afterwards, so that they can be asked
 * for query plans. Release the counts in either case.
 */
int count_pass_run(const struct round_spec *spec, int64_t limit_ns, struct call_counts *counts,
                   struct strlist *warnings, struct error *err);
