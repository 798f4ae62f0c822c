/*
 * Two sides' profiles of one type in, a decision and findings out: align, test, decide, attribute.
 * No I/O and no clock, so the same input always gives the same answer.
 *
 * It assumes that replicates are independent of each other, and in `paired` that both sides did the
 * same work. One process's windows passed as replicates make it overconfident. docs/method.md
 * explains the method.
 */
#pragma once

#include "stats/model/comparison.h"

/* Fails if a side has nothing to judge. Release the comparison either way. */
int compare_dataset(const struct comparison_input *input, struct comparison *comparison,
                    struct error *err);
void comparison_release(struct comparison *comparison);
