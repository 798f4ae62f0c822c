#include "tests/fuzz/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return feed_pieces(&redis_protocol, data, size);
}
