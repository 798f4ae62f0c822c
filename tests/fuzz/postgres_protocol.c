#include "tests/fuzz/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return feed_pieces(&postgres_protocol, data, size);
}
