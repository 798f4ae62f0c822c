#include "profile/dataset.h"

size_t dataset_stack(const struct dataset *dataset, uint32_t stack,
                     uint32_t functions[DATASET_MAX_DEPTH])
{
    size_t depth = 0;

    for (uint32_t node = stack; node != 0; node = dataset->nodes[node].parent)
        depth++;
    for (size_t i = depth; i-- > 0; stack = dataset->nodes[stack].parent)
        functions[i] = dataset->nodes[stack].function;
    return depth;
}
