/* The whole profile at a glance, beside the findings. */
#pragma once

#include "stats/align/model.h"

/* The table of the most expensive functions. */
void overview_list_functions(const struct model *model, struct comparison *comparison);
/* The dataset's own stacks, with small subtrees folded into their callers. */
void overview_draw_flame(const struct model *model, struct comparison *comparison);
