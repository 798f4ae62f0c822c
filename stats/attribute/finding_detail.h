/* What a reader needs to believe a finding, and to act on it. */
#pragma once

#include "stats/test/hypothesis.h"
#include "stats/test/residual.h"

/* Adds the path, the callees, the rounds and who pays, from the samples that are still in residual.
 */
void evidence_gather(const struct test_family *family, struct residual *residual,
                     struct finding *finding, struct arena *arena);
/* The table of the most expensive functions. */
void evidence_list_functions(const struct model *model, struct comparison *comparison);
/* The dataset's own stacks, with small subtrees folded into their callers. */
void evidence_draw_flame(const struct model *model, struct comparison *comparison);
