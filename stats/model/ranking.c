#include "stats/model/ranking.h"

#include <stdlib.h>

#include "util/macros.h"

static int by_falling_value(const void *a, const void *b)
{
    const struct ranked *x = a, *y = b;

    return x->value != y->value ? (x->value < y->value) - (x->value > y->value)
                                : (x->number > y->number) - (x->number < y->number);
}

size_t keep_largest(struct ranked *items, size_t count, size_t most, double least)
{
    size_t kept = 0;

    qsort(items, count, sizeof(*items), by_falling_value);
    while (kept < MIN_OF(count, most) && items[kept].value > least)
        kept++;
    return kept;
}
