/* The shim's slow path: what it does with a sampled allocation. Nothing here calls malloc. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WATCH_SLOTS = 1 << 18, ALLOCATION_ALIGNMENT_BITS = 4 };

/* How many live samples have an address in each slot, so that free() rarely looks further. */
extern _Atomic uint16_t alloc_table_watched[WATCH_SLOTS] __attribute__((visibility("hidden")));

static inline _Atomic uint16_t *alloc_table_slot(const void *memory)
{
    return &alloc_table_watched[((uintptr_t)memory >> ALLOCATION_ALIGNMENT_BITS) % WATCH_SLOTS];
}

void alloc_table_open(bool is_bypassed, int64_t period_bytes);
void alloc_table_close(void);
/* Records the caller's stack for an allocation that was sampled with that probability. */
void alloc_table_track(const void *memory, size_t size, double probability);
/* Does nothing for memory that is not tracked. */
void alloc_table_untrack(const void *memory);
