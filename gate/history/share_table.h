/*
 * Each function's share of every profile of a timeline. The profiles are read a few at a time, and
 * only functions that ever reach a share worth following take memory: two bytes a profile.
 */
#pragma once

#include "gate/history/timeline.h"
#include "stats/change_point/change_point.h"
#include "stats/model/comparison.h"

/* A zeroed table is ready. Function n has the FUNCTION_MEASURES series from n times that on. */
struct share_table {
    struct intern_table functions;
    struct series_list series;
    /*
     * A part is a function's own cost under one caller. A caller that asks more of a shared callee
     * then changes its own parts alone, and the others still tell how large a window is.
     */
    struct intern_table part_keys;
    struct series_list parts;
};

/* Fills in the timeline's entries too, and drops those without samples. */
int share_table_read(struct share_table *table, struct timeline *timeline, double floor,
                     struct error *err);
/* The function's number, or INTERN_ABSENT. */
uint32_t share_table_find(const struct share_table *table, const struct dataset_function *function);
void share_table_release(struct share_table *table);
