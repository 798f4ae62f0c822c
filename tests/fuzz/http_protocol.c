#include "tests/fuzz/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return feed_pieces(&http_protocol, data, size);
}
