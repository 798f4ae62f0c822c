/* Reads what servers answer when asked for a folder's or a prefix's entries. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/arena.h"
#include "util/error.h"
#include "util/strlist.h"

struct listing_entry {
    const char *name; /* the last part of its path, without a final slash */
    int64_t size;     /* -1 if unknown */
};

/* A zeroed listing is ready. */
struct listing {
    struct listing_entry *entries;
    size_t count;
    size_t capacity;
    const char *next_page; /* S3's continuation token, or NULL after the last page */
    struct arena arena;
};

/* Adds the keys and common prefixes of one ListObjectsV2 page. */
int listing_read_s3(struct listing *listing, const char *xml, size_t size, struct error *err);
/* Adds the entries of nginx's JSON index, a WebDAV reply, or any page of links. */
void listing_read_index(struct listing *listing, const char *text, size_t size);
void listing_add_names(const struct listing *listing, struct strlist *names);
void listing_release(struct listing *listing);

#define AUTO_LISTING __attribute__((cleanup(listing_release))) struct listing
