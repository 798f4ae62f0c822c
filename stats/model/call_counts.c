#include "stats/model/call_counts.h"

#include <stdlib.h>

void call_counts_release(struct call_counts *counts)
{
    for (size_t i = 0; i < counts->statement_count; i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            strlist_release(&counts->statements[i].plans[side]);
    free(counts->dependencies);
    free(counts->statements);
    free(counts->requests);
    strlist_release(&counts->routes);
    arena_release(&counts->arena);
    *counts = (struct call_counts){0};
}
