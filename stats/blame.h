/*
 * From a function that rose to the one that is the cause. A caller is the cause if its other work
 * rose too, or if the function rose only when called from there. Where neither tells, the deeper
 * one is named: sampling cannot tell a slower function from one that is called more often.
 */
#pragma once

#include "stats/trial.h"
#include "stats/view.h"

/* May give the total. Never moves to a function that is marked in `is_settled`. */
struct subject blame_find(const struct trial *trial, struct view *view, struct subject lead,
                          const bool *is_settled);

/* After view_slice(): the function's node where the slice changed most, or 0. */
uint32_t blame_main_node(const struct trial *trial, const struct view *view, uint32_t function);
/* After view_slice() of an inclusive cost: marks the functions that are called within it. */
void blame_mark_callees(const struct view *view, bool *is_callee);
