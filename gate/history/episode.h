/* The changes of one time, and which functions are their causes. */
#pragma once

#include "gate/history/causes.h"

struct episode {
    const struct change_point **changes; /* the clearest first */
    size_t count;
    const struct share_table *table;
    const struct dataset *dataset; /* profiles from before and after */
};

/* Appends the causes, without their flame graphs. `comparison` is that of the dataset. */
void episode_add_causes(const struct episode *episode, const struct comparison *comparison,
                        struct cause_list *causes);
