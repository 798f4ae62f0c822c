/* Turns the paths that the trees had while they ran into paths from the repository's top. */
#pragma once

#include "gate/analysis/change_record.h"
#include "gate/result/result.h"

/* `change` may be NULL. It is asked only where the record does not list the tracked sources. */
void locations_make_relative(struct result *result, const struct change_record *record,
                             struct change *change);
