/* Finds which of many address ranges holds an address. They may overlap. A zeroed one is ready. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;   /* just past it */
    uint64_t value; /* the caller's; among overlapping ranges the highest wins */
    uint64_t reach; /* the highest end up to here, once sorted */
};

struct ranges {
    struct range *items;
    size_t count;
    size_t capacity;
};

/* An empty range is ignored. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value);
/* Must come between the last addition and the first search. */
void ranges_sort(struct ranges *ranges);
/* NULL if none holds the address. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
void ranges_release(struct ranges *ranges);
