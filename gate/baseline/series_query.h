/* Asks a series server about any length of time, and undoes what it does to a merged profile. */
#pragma once

#include "gate/baseline/series.h"

/* Part `index` of `count` equal ones, cut at whole milliseconds. */
struct time_range time_range_part(struct time_range whole, size_t index, size_t count);
/* Appends the ids that the server has in that time, each once. */
int series_query_list_types(struct store *store, struct time_range range, struct strlist *type_ids,
                            struct error *err);
/* The ranges that it adds lie within the query's. */
int series_query_find(struct store *store, const struct series_query *query, const char *label,
                      struct label_ranges *found, struct error *err);
/*
 * One window's profile, with a true start, duration and period. `type_ids` tells whether sample
 * counts can be had. ERROR_NOT_FOUND if it has no samples.
 */
int series_query_fetch(struct store *store, const struct series_query *query,
                       const struct strlist *type_ids, struct profile **profile, struct error *err);
