#include <stdint.h>
#include <stdlib.h>

#include "profile/dataset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"", "a.go", "a.rs", "A.java", "a.js"};
    AUTO_FREE char *name = xstrndup((const char *)data, size);

    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        free(function_display_name(&(struct profile_function){name, files[i], ""}));
    return 0;
}
