/* Records many running instances over the same stretch of time, each on a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "gate/canary/instances.h"
#include "profile/profile.h"
#include "util/options.h"

struct fleet_options {
    struct strlist types;
    int64_t window_ns;
    int64_t rate_hz;
    const char *sampler;
    const char *profiler;
    const char *pprof_path;
    const char *metrics; /* NULL: /metrics, if it is there */
    const char *counter;
};

extern const struct option fleet_flags[];

/* Gives parsed options their default type, and a window of whole seconds. */
int fleet_options_complete(struct fleet_options *options, struct error *err);

/* What one instance gave: a profile with its name and request count in the origin, or an error. */
struct fleet_window {
    struct profile *profile;
    bool is_counted; /* its requests are known, even if they were none */
    struct error error;
};

struct fleet;

/* Borrows the options, which must be complete. */
int fleet_new(struct fleet **fleet, const struct fleet_options *options, struct error *err);
void fleet_free(struct fleet *fleet);

/*
 * Records one window of every instance; one that fails does not disturb the others. Returns a
 * result for each, in order, which is the fleet's until the next call. A profile may be taken.
 */
struct fleet_window *fleet_record(struct fleet *fleet, const struct instance_list *instances,
                                  const char *type);

/* Whether the type describes a moment, and so has no cost per request. */
bool fleet_type_is_snapshot(const char *type);
