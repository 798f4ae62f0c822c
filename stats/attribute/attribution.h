/*
 * From a function that rose to the one that is the cause. A caller is the cause if its other work
 * rose too, or if the function rose only when called from there. Where neither tells, the deeper
 * one is named: sampling cannot tell a slower function from one that is called more often.
 */
#pragma once

#include "stats/test/hypothesis.h"
#include "stats/test/residual.h"

/* May give the total. Never moves to a function that is marked in `is_settled`. */
struct subject attribution_find(const struct test_family *family, struct residual *residual,
                                struct subject lead, const bool *is_settled);

/* After residual_slice(): the function's node where the slice changed most, or 0. */
uint32_t attribution_main_node(const struct test_family *family, const struct residual *residual,
                               uint32_t function);
/* After residual_slice() of an inclusive cost: marks the functions that are called within it. */
void attribution_mark_callees(const struct residual *residual, bool *is_callee);
