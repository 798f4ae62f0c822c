/* Whether a run without a regression has earned a pass, and what the reader should know about its
 * data. */
#pragma once

#include "stats/view.h"

/* Makes the judgement inconclusive unless the samples in view rule out a rise of the resolution. */
void doubt_weigh(const struct view *view, struct judgement *judgement);
void doubt_warn(const struct study *study, struct strlist *warnings);
