#include "profile/number_index.h"

#include <stdlib.h>

#include "util/alloc.h"

enum { FEWEST_SLOTS = 64 };

void number_index_reserve(struct number_index *index, size_t count)
{
    size_t slot_count = MAX_OF(index->slot_count, FEWEST_SLOTS);

    while (slot_count < count * 2)
        slot_count *= 2;

    struct number_slot *slots = xcalloc(slot_count, sizeof(*slots));

    for (size_t i = 0; i < index->slot_count; i++) {
        size_t at = index->slots[i].hash & (slot_count - 1);

        if (!index->slots[i].number_plus_one)
            continue;
        while (slots[at].number_plus_one)
            at = (at + 1) & (slot_count - 1);
        slots[at] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->slot_count = slot_count;
}
