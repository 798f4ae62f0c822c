/*
 * Whether a function only gained what the code next to it lost. Each of these is an equivalence
 * test on the sum of the function and one kind of neighbour.
 */
#pragma once

#include "stats/decide/rise.h"

/* Its callees, which were inlined into it. */
enum support net_of_callees(const struct rise *rise);
/* Its callers' own code, which it was split off or is no longer inlined into. */
enum support net_of_callers_code(const struct rise *rise);
/* Other calls of the functions that it now calls more, and the code that made them. */
enum support net_of_other_calls(const struct rise *rise);
/* All the work of its nearest callers that both sides have. */
enum support net_of_lasting_callers(const struct rise *rise);
/* For an edited function: the other edited ones that those callers call. */
enum support net_of_edited_siblings(const struct rise *rise);
/* For a function that is not edited: all the work of its nearest callers that are. */
enum support net_of_edited_callers(const struct rise *rise);
/* Stacks that lost their root, and what a store lumped together beneath one of its callers. */
enum support net_of_cut_stacks(const struct rise *rise);
