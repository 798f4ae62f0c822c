#include "record/symbols/jit_map.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_map map = {0};

    jit_map_parse(&map, data, size);
    for (size_t i = 0; i < map.ranges.count; i++)
        if (!*jit_map_find(&map, map.ranges.items[i].start))
            __builtin_trap();
    jit_map_release(&map);
    return 0;
}
