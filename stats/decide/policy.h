/* What the policy makes of a rise once its cause is known. Allowed cost is added to the
 * comparison's. */
#pragma once

#include "stats/align/model.h"

/* The most generous trailer for the function, or with NO_FUNCTION for the total; or NULL. */
const struct limit *ruling_find_accept(const struct model *model, uint32_t function);
/* Makes the finding accepted, or says that it exceeds the trailer. */
void ruling_accept(const struct model *model, struct comparison *comparison,
                   const struct limit *accept, struct finding *finding);
/* Applies tolerances by pattern, trailers, and in `across` the diff. False: not to be reported. */
bool ruling_on_function(const struct model *model, struct comparison *comparison,
                        struct finding *finding);
void ruling_on_total(const struct model *model, struct comparison *comparison,
                     struct finding *finding);
