/*
 * Time in code that the change does not edit. On real code some such function nearly always rises:
 * it lies at a new address, or a collector's cycle has shifted. So it needs a second witness.
 */
#pragma once

#include "stats/decide/rise.h"

/* The same instructions at a new address. Takes the total too. */
enum support unedited_is_placement(const struct rise *rise);
/* No more instructions than before, and no rise of the total. */
enum support unedited_is_same_work(const struct rise *rise);
/* No edit nearby, and the total, which is measured apart from the samples, rules the rise out. */
enum support unedited_is_refuted_by_total(const struct rise *rise);
/* Neither an edit nearby, nor the total, nor counts of instructions bear it out. Never proven. */
enum support unedited_is_unconfirmed(const struct rise *rise);

/* Whether counts of instructions are lacking, and could prove this rise to be placement. */
bool unedited_may_be_placement(const struct rise *rise);
/* The cost that moved code gained with no more instructions. */
double unedited_placement_cost(const struct rise *total);
