/* Tells, for each function of a dataset, whose it is and whether the change edits it. */
#pragma once

#include "gate/analysis/change_record.h"
#include "stats/model/comparison.h"

/* An element for each function, which the caller frees. `record` may be NULL. */
struct function_facts *function_facts_of(const struct change_record *record,
                                         const struct dataset *dataset);
