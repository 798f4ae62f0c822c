#include "record/symbols/ranges.h"

#include <stdlib.h>

#include "util/alloc.h"

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
    if (start < end)
        *ARRAY_PUSH(ranges->items, ranges->count, ranges->capacity) =
            (struct range){start, end, value, end};
}

static int by_start(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(struct ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof(*ranges->items), by_start);
    for (size_t i = 1; i < ranges->count; i++)
        ranges->items[i].reach = MAX_OF(ranges->items[i].end, ranges->items[i - 1].reach);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
    const struct range *best = NULL;
    size_t low = 0;

    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low > 0 && ranges->items[low - 1].reach > address; low--) {
        const struct range *range = &ranges->items[low - 1];

        if (range->end > address && (!best || range->value > best->value))
            best = range;
    }
    return best;
}

void ranges_release(struct ranges *ranges)
{
    free(ranges->items);
    *ranges = (struct ranges){0};
}
