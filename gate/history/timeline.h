/* A store's profiles of one type, in the order in which they were deployed. */
#pragma once

#include "gate/baseline/store.h"
#include "profile/dataset.h"
#include "stats/change_point/windows.h"

struct timeline_entry {
    struct stored_profile stored;
    const char *commit;
    size_t order;  /* of its commit in git, where times do not tell */
    size_t deploy; /* a commit that comes back after a rollback is a new deploy */
    /* Known once it has been read. */
    double total, samples, requests;
    int64_t duration_ns;
};

struct timeline_point {
    size_t first, end; /* entries */
    bool starts_deploy;
    double instances; /* that were recorded at a time, on average */
};

struct timeline {
    struct store *store;
    struct selection selection;     /* borrowed */
    struct timeline_entry *entries; /* by deploy, then by time */
    size_t count, capacity;
    struct timeline_point *points;
    struct window_list windows; /* one for each entry */
    size_t deploy_count;
    const char *unit;
    struct strlist warnings;
    struct arena arena;
};

/* Set `store` and `selection` first. `repo` may be NULL, and `since_ns` 0. */
int timeline_list(struct timeline *timeline, struct repo *repo, int64_t since_ns,
                  struct error *err);
/* Makes the points and windows, once the entries have been read and the empty ones dropped. */
void timeline_divide(struct timeline *timeline);
void timeline_release(struct timeline *timeline);

struct entry_list {
    const size_t *items;
    size_t count;
};

const struct timeline_entry *timeline_point_start(const struct timeline *timeline, size_t point);
/* What all recorded instances used at that time, for each second; NaN without a length. */
double timeline_fleet_cost(const struct timeline *timeline, size_t entry);
/* Picks up to `most` entries into `numbers`, evenly over those points. */
struct entry_list timeline_pick(const struct timeline *timeline, struct point_range points,
                                size_t *numbers, size_t most);
/* Of the values, which are by entry, over those points. It leaves NaN out, and is NaN if all are.
 */
double timeline_mean(const struct timeline *timeline, const double *values,
                     struct point_range points);
