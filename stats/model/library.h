/* Whose a function seems to be, going by its file, its module or its name. */
#pragma once

#include "profile/dataset.h"

bool function_is_library(const struct dataset_function *function);
/* Whether all that it calls is a runtime's scheduling of threads. */
bool function_is_scheduler(const struct dataset_function *function);
/* Whether it stands for the kernel's time, in profiles that have no kernel frames. */
bool function_is_system_call(const struct dataset_function *function);
