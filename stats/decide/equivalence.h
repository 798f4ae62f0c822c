/* Whether a run without a regression has earned a pass, and what the reader should know about its
 * data. */
#pragma once

#include "stats/test/residual.h"

/* Makes the comparison inconclusive unless the samples in residual rule out a rise of the
 * resolution. */
void doubt_weigh(const struct residual *residual, struct comparison *comparison);
void doubt_warn(const struct model *model, struct strlist *warnings);
