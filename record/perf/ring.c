#include "record/perf/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/macros.h"

int ring_map(struct ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    /* Writable, or the kernel would overwrite what we have not read. */
    void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        return -1;
    *ring = (struct ring){fd, memory, (unsigned char *)memory + page, size};
    return 0;
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
}

uint64_t ring_head(const struct ring *ring)
{
    /* Pairs with the kernel's barrier between writing a record and moving the head. */
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_read(const struct ring *ring, size_t offset, void *out, size_t size)
{
    size_t start = (ring->tail + offset) & (ring->size - 1);
    size_t first = MIN_OF(size, ring->size - start);

    memcpy(out, ring->data + start, first);
    memcpy((unsigned char *)out + first, ring->data, size - first);
}

const void *ring_record(const struct ring *ring, size_t size, void *spare)
{
    size_t start = ring->tail & (ring->size - 1);

    if (start + size <= ring->size)
        return ring->data + start;
    ring_read(ring, 0, spare, size);
    return spare;
}

void ring_consume(struct ring *ring, size_t size)
{
    ring->tail += size;
    /* Our reads of the record must be over before the kernel may reuse its room. */
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
