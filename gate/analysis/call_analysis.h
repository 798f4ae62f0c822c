/* From counts of calls to their part of a result. */
#pragma once

#include "gate/result/result.h"
#include "stats/model/call_counts.h"

/* Adds the decision on the calls, their findings, and the table of each dependency's calls. */
void analyze_calls(const struct call_counts *counts, double latency_tolerance,
                   struct result *result);
