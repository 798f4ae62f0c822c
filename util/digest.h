/* SHA-256, as lower-case hex. */
#pragma once

#include <stddef.h>

struct digest {
    char hex[65];
};

struct digest digest_sha256(const void *data, size_t size);
