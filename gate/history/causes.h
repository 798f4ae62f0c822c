/*
 * From the series that changed to their causes. A rise shows in a function, its callers and its
 * callees, and moved cost shows as a rise and a fall. So the profiles on both sides of each change
 * are compared by the stages of a check, and a change is kept for the function that they name.
 */
#pragma once

#include "gate/history/share_table.h"
#include "util/json.h"

struct cause {
    const struct change_point *change;
    struct dataset_function function;                 /* its name is NULL for the whole service */
    const struct dataset_function *callers, *callees; /* the nearest and the largest first */
    size_t caller_count, callee_count;
    json_t *flame; /* as in a result; NULL for the whole service */
};

struct cause_list {
    struct cause *items;
    size_t count, capacity;
    struct arena arena;
};

int causes_find(struct cause_list *causes, struct timeline *timeline,
                const struct share_table *table, const struct change_points *changes,
                const struct policy *policy, struct error *err);
void causes_release(struct cause_list *causes);
