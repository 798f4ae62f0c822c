/* The package managers: which file declares a dependency, and which functions are a package's. */
#pragma once

#include "profile/dataset.h"

struct ecosystem {
    const char *name;
    const char *const *manifests; /* patterns of the files that people edit; ends in NULL */
    /* 0 if the function is not the package's. Of several packages, the highest score has it. */
    size_t (*score)(const char *package, const struct dataset_function *function);
};

/* "npm", "go", "cargo", "pypi", "maven", "gem" or "composer"; else NULL. */
const struct ecosystem *ecosystem_find(const char *name);
