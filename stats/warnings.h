/* What the reader should know about the data behind a comparison. */
#pragma once

#include "stats/align/model.h"

void warnings_add(const struct model *model, struct strlist *warnings);
