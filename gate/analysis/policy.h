/* From the settings, as people write them, to the policy that the statistics take. */
#pragma once

#include "gate/config/policy_settings.h"
#include "gate/result/result.h"

/* The settings as numbers, without accepts. What it points to lives in `arena` and `settings`. */
struct policy policy_resolve(const struct policy_settings *settings, enum design design,
                             struct arena *arena);
/* For one route alone, whose requests cost `relative_cost` times what the mix's do. */
struct policy policy_for_route(struct policy policy, double relative_cost);
/* Sets a concluded result's exit code, by its verdict, `inconclusive` and `warn_only`. */
void policy_set_exit_code(const struct policy_settings *settings, struct result *result);
/* For the type of a phase's metric, such as "startup". */
double policy_phase_tolerance(const struct policy_settings *settings, const char *metric);
