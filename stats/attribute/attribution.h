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
