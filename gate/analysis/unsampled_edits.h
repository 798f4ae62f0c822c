/* The edited functions of which the profiles say nothing. */
#pragma once

#include "gate/analysis/change_record.h"
#include "gate/result/result.h"

/* Adds them to the result's `unmeasured`, but for those of tests. `change` may be NULL. */
void unsampled_edits_describe(const struct change_record *change, const struct dataset *dataset,
                              const struct function_facts *facts, struct result *result);
