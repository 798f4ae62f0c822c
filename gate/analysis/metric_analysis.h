/* Latency by route and the other metrics, into a result. */
#pragma once

#include "gate/result/result.h"
#include "stats/test/metrics.h"

/* Tests `first`, and then its suspects alone on `fresh`, which may have no metrics. */
void analyze_metrics(const struct metrics_input *first, const struct metrics_input *fresh,
                     struct result *result);
