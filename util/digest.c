#include "util/digest.h"

#include <openssl/sha.h>
#include <stdio.h>

struct digest digest_sha256(const void *data, size_t size)
{
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    struct digest digest;

    SHA256(data, size, bytes);
    for (size_t i = 0; i < sizeof(bytes); i++)
        snprintf(digest.hex + 2 * i, 3, "%02x", bytes[i]);
    return digest;
}
