/* Whose a function seems to be, going by its file, its module or its name alone. */
#pragma once

#include "profile/dataset.h"

/* Whether the path leads through a folder that holds other people's code, such as `vendor`. */
bool path_is_in_dependency_folder(const char *path);
/* For profiles that come without a repository, which would tell for certain. */
bool function_looks_like_library(const struct dataset_function *function);
/* Whether all that it calls is a runtime's scheduling of threads. */
bool function_is_scheduler(const struct dataset_function *function);
/* Whether it stands for the kernel's time, in profiles that have no kernel frames. */
bool function_is_system_call(const struct dataset_function *function);
