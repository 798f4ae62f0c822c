/*
 * A hash index over an array that its user keeps and compares. Unlike util/intern.h it copies no
 * keys, which matters for the frames of a profile: reading one is mostly finding them again.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed index is ready; free `slots` when done. */
struct number_index {
    struct number_slot {
        uint32_t hash;
        uint32_t number_plus_one; /* 0: free */
    } * slots;
    size_t slot_count;
    size_t count;
};

struct number_search {
    struct number_index *index;
    uint32_t hash;
    size_t at;
};

void number_index_reserve(struct number_index *index, size_t count);

/* `key` sums up an item, and need not be well mixed. */
static inline struct number_search number_index_search(struct number_index *index, uint64_t key)
{
    uint32_t hash = (uint32_t)((key ^ key >> 25) * 0x9E3779B97F4A7C15ULL >> 32);

    if (index->count * 2 >= index->slot_count)
        number_index_reserve(index, index->count + 1);
    return (struct number_search){index, hash, hash & (index->slot_count - 1)};
}

/* The next item that may be the wanted one. */
static inline bool number_search_next(struct number_search *search, uint32_t *number)
{
    for (;;) {
        struct number_slot slot = search->index->slots[search->at];

        if (!slot.number_plus_one)
            return false;
        search->at = (search->at + 1) & (search->index->slot_count - 1);
        if (slot.hash == search->hash) {
            *number = slot.number_plus_one - 1;
            return true;
        }
    }
}

/* After a search that ran out: gives the item the next number. */
static inline uint32_t number_search_add(const struct number_search *search)
{
    uint32_t number = (uint32_t)search->index->count++;

    search->index->slots[search->at] = (struct number_slot){search->hash, number + 1};
    return number;
}
