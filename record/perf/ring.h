/* One CPU's perf ring buffer, from the reading side. All its ordering and wraparound is here. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
    int fd;
    struct perf_event_mmap_page *control; /* NULL unless mapped */
    const unsigned char *data;
    size_t size; /* a power of two */
    uint64_t tail;
};

/* Does not take over `fd`. Fails with errno set. */
int ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* The position up to which the kernel has written whole records. */
uint64_t ring_head(const struct ring *ring);
/* Copies out part of the next record. */
void ring_read(const struct ring *ring, size_t offset, void *out, size_t size);
/* The next record in one piece: in place, or if it wraps in `spare`, which holds any record. */
const void *ring_record(const struct ring *ring, size_t size, void *spare);
/* Gives the next record's room back to the kernel. */
void ring_consume(struct ring *ring, size_t size);
