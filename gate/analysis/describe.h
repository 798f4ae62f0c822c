/*
 * A comparison's numbered functions as a result's named ones. All is copied into the result's
 * arena, so that the dataset and the comparison can go.
 */
#pragma once

#include "gate/package/update.h"
#include "gate/result/result.h"

/* What the fresh rounds made of a suspect. */
#define CONFIRMED_REASON "confirmed on fresh rounds"
#define UNCONFIRMED_REASON "fresh rounds did not confirm it"

/* `function` may be NO_FUNCTION. */
struct code_location describe_function(const struct dataset *dataset, uint32_t function,
                                       struct result *result);
/* `by_label` is the label whose values the dataset has, or NULL. */
struct result_finding describe_finding(const struct comparison_input *input,
                                       const struct comparison *comparison,
                                       const struct finding *finding, const char *by_label,
                                       struct result *result);
/* If the rise lands in an updated package, names that and moves the finding to the manifest. */
void describe_package(struct result_finding *out, const struct package_updates *updates,
                      const struct comparison_input *input, const struct finding *finding,
                      struct result *result);
struct result_measure describe_measure(const struct dataset *dataset,
                                       const struct comparison *comparison, struct result *result);
void describe_overview(const struct dataset *dataset, const struct comparison *comparison,
                       struct result *result);
