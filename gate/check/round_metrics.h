/* Each round's plain numbers, such as latency by route: into a manifest, and out as metrics. */
#pragma once

#include "gate/check/recording.h"
#include "replay/instance.h"

/* A zeroed one is empty. */
struct metric_set {
    struct metric *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

void round_metrics_add(struct manifest *manifest, const struct round_result results[SIDE_COUNT]);
/* Pools the recordings' rounds. Borrows their text. */
void metric_set_collect(struct metric_set *set, const struct recording *recordings, size_t count);
/* Gives the metrics the limits that these Profduel-Accept trailers set. */
void metric_set_allow(struct metric_set *set, const struct strlist *trailers);
void metric_set_release(struct metric_set *set);
