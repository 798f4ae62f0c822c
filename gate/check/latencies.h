/* Each round's latency by route and peak memory: into a recording's manifest, and out as series. */
#pragma once

#include "gate/check/recording.h"
#include "replay/instance.h"
#include "stats/model/design.h"

struct metric_set {
    struct metric *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

void latencies_add_round(struct recording *recording,
                         const struct round_result outcomes[SIDE_COUNT]);
void latencies_collect(struct metric_set *set, const struct recording *recordings, size_t count);
void series_set_release(struct metric_set *set);
