/*
 * Feeds a protocol's reader. The input is pieces, each of a byte that says who sends it (its lowest
 * bit) and how long it is (the others), and then as many bytes.
 */
#pragma once

#include "replay/dependency/protocol/connection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline int feed_pieces(const struct protocol *protocol, const uint8_t *data, size_t size)
{
    struct call_log *log = call_log_new();

    call_log_set_period(log, 0);

    struct connection *connection = connection_new(protocol, log);

    for (size_t at = 0; at < size;) {
        size_t length = MIN_OF((size_t)(data[at] >> 1), size - at - 1);

        if (length > 0)
            connection_feed(connection, data[at] & 1 ? FROM_SERVER : FROM_CLIENT, data + at + 1,
                            length, (int64_t)at);
        at += 1 + length;
    }
    connection_free(connection);
    call_log_free(log);
    return 0;
}
