#include "gate/analysis/accept.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRLIST values = {0};
    AUTO_STRLIST warnings = {0};
    struct arena arena = {0};

    strlist_take(&values, xstrndup((const char *)data, size));
    accepts_parse(&values, &arena, &warnings);
    arena_release(&arena);
    return 0;
}
