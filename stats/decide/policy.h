/* The rises that the user allows: by a trailer, or by a wider tolerance for some functions. */
#pragma once

#include "stats/decide/decide.h"

/* The most generous trailer for the function, or with NO_FUNCTION for the total; or NULL. */
const struct limit *policy_find_accept(const struct model *model, uint32_t function);
/* Sets aside each function's rise that is within its limit, and adds it to the allowed cost. */
void policy_allow_functions(struct decider *decider);
/* The same for the service. Says whether a trailer allows its rise. */
bool policy_allow_total(struct decider *decider);
