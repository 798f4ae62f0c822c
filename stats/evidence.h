/* What a reader needs to believe a finding, and to act on it. */
#pragma once

#include "stats/trial.h"
#include "stats/view.h"

/* Adds the path, the callees, the rounds and who pays, from the samples that are still in view. */
void evidence_gather(const struct trial *trial, struct view *view, struct finding *finding,
                     struct arena *arena);
/* The table of the most expensive functions. */
void evidence_list_functions(const struct study *study, struct judgement *judgement);
/* The dataset's own stacks, with small subtrees folded into their callers. */
void evidence_draw_flame(const struct study *study, struct judgement *judgement);
