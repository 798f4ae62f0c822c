/* Whether a function looks like someone else's, going by its file, its module or its name. */
#pragma once

#include "profile/dataset.h"

bool function_is_library(const struct dataset_function *function);
