/*
 * The function that holds most of a rise which other evidence has already established. It tests
 * nothing, so it does with few profiles, and with a baseline that has no samples.
 */
#pragma once

#include "stats/model/comparison.h"

/*
 * Fills the subject, facts and path of `cause`: the innermost edited function that holds the rise,
 * else the innermost own one. False if none does, or if the profiles show under half of
 * `known_rise`. Costs are means over the replicates, each divided by its requests.
 */
bool main_cause_find(const struct dataset *dataset, const struct function_facts *facts,
                     double known_rise, struct finding *cause, struct arena *arena);
