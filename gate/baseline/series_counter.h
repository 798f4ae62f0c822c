/*
 * Profiles that count from the start of a process, as Go's of allocations and mutexes do. Summed
 * over a window, they would count everything once for each scrape.
 */
#pragma once

#include "gate/baseline/series.h"

/* Gives the sum of what matches, or ERROR_NOT_FOUND. */
typedef int (*series_fetcher)(struct store *store, const struct series_query *query,
                              struct profile **profile, struct error *err);

bool series_is_counter(const struct store *store, const char *type_id);
/*
 * For each process, its last scrape in the query's range less its first. The duration is the time
 * between those. ERROR_NOT_FOUND if nothing was counted.
 */
int series_counter_fetch(struct store *store, const struct series_query *query,
                         series_fetcher fetch, struct profile **profile, struct error *err);
