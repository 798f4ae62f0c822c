/* What a reader needs to believe a finding, and to act on it. */
#pragma once

#include "stats/test/hypothesis.h"
#include "stats/test/residual.h"

/* Its estimate, path, callees, rounds and labels, from the samples that are in the residual. */
struct finding finding_describe(const struct test_family *family, struct residual *residual,
                                enum finding_kind kind, struct subject subject,
                                struct arena *arena);
/* The aligned stacks hide a function that was split off, though the new work may be its own. */
void finding_credit_move(struct finding *finding, const struct model *model, struct arena *arena);
/* A slower library is one cause, however many unedited functions call it. Says if it was merged. */
bool finding_merge_into_twin(struct comparison *comparison, const struct model *model,
                             const struct finding *finding);
void finding_add(struct comparison *comparison, struct finding finding);

/* Adds the renames, inlining and extraction that alignment found. */
void findings_add_moves(struct comparison *comparison, const struct model *model);
/* Puts the most important first. */
void findings_sort(struct comparison *comparison);
