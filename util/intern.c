#include "util/intern.h"

#include <stdlib.h>
#include <string.h>

struct intern_slot {
    uint32_t hash;
    uint32_t number_plus_one; /* 0: free */
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *at = bytes;
    uint64_t hash = size;
    uint64_t word = 0;

    for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *at++;
    return mix(mix(hash, word), 0);
}

static struct intern_slot *find_slot(const struct intern_table *table, uint32_t hash,
                                     const void *bytes, size_t size)
{
    size_t mask = table->slot_count - 1;

    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct intern_slot *slot = &table->slots[at];

        if (!slot->number_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;

        const struct intern_key *key = &table->keys[slot->number_plus_one - 1];

        if (key->size == size && (size == 0 || memcmp(key->bytes, bytes, size) == 0))
            return slot;
    }
}

static void grow_slots(struct intern_table *table)
{
    size_t count = table->slot_count ? table->slot_count * 2 : 64;
    struct intern_slot *slots = xcalloc(count, sizeof(*slots));

    for (size_t i = 0; i < table->slot_count; i++) {
        size_t at = table->slots[i].hash & (count - 1);

        if (!table->slots[i].number_plus_one)
            continue;
        while (slots[at].number_plus_one)
            at = (at + 1) & (count - 1);
        slots[at] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
}

uint32_t intern_add(struct intern_table *table, const void *bytes, size_t size)
{
    if (table->count * 2 >= table->slot_count)
        grow_slots(table);

    uint32_t hash = (uint32_t)hash_bytes(bytes, size);
    struct intern_slot *slot = find_slot(table, hash, bytes, size);

    if (!slot->number_plus_one) {
        char *copy = arena_alloc(&table->arena, size + 1, 1);

        if (size)
            memcpy(copy, bytes, size);
        *ARRAY_PUSH(table->keys, table->count, table->capacity) = (struct intern_key){copy, size};
        *slot = (struct intern_slot){hash, (uint32_t)table->count};
    }
    return slot->number_plus_one - 1;
}

uint32_t intern_add_text(struct intern_table *table, const char *text)
{
    return intern_add(table, text, strlen(text));
}

uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size)
{
    if (!table->slot_count)
        return INTERN_ABSENT;

    const struct intern_slot *slot =
        find_slot(table, (uint32_t)hash_bytes(bytes, size), bytes, size);

    return slot->number_plus_one ? slot->number_plus_one - 1 : INTERN_ABSENT;
}

uint32_t intern_find_text(const struct intern_table *table, const char *text)
{
    return intern_find(table, text, strlen(text));
}

void intern_release(struct intern_table *table)
{
    free(table->keys);
    free(table->slots);
    arena_release(&table->arena);
    *table = (struct intern_table){0};
}
