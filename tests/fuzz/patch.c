#include "gate/git/patch.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct change change = {0};

    patch_parse((const char *)data, size, &arena, &change);
    arena_release(&arena);
    return 0;
}
