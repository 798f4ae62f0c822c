/*
 * A fresh process's first pass through the workload. It fills the caches, so it pays costs that the
 * measured windows, which get the same requests again and again, never see.
 */
#pragma once

#include "profile/dataset.h"
#include "replay/budget.h"
#include "replay/turns.h"

/* Its length in requests, or in runs of a load generator. A long capture's start stands for it. */
size_t first_pass_length(const struct workload *workload, size_t turn_requests);
/* How many of a warm-up's requests are metered as the first pass; 0 for none. */
size_t first_pass_within(const struct turns *turns, const struct warmup *warmup);
/*
 * Plays the workload's first requests in turns, and sets each result's `first_pass`. They are the
 * same in every round, so that its numbers are replicates.
 */
int first_pass_play(struct turns *turns, size_t requests, struct round_result *const *results,
                    struct error *err);
