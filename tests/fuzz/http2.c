/*
 * The HTTP/2 reader, and the scrubber on the gRPC calls that it finds. The input is a list of
 * segments: a byte whose bit 0 is the side and whose bit 1 says that the bytes are lost, a byte of
 * length, and the bytes.
 */
#include "replay/traffic/http1_connection.h"
#include "replay/traffic/scrub.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int take(void *scrubber, const struct request *request, UNUSED struct error *err)
{
    struct request copy = *request;

    scrubber_clean(scrubber, &copy);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scrubber scrubber = {.keeps_responses = true};
    struct sink sink = {.take = take, .context = &scrubber, .keeps_responses = true};
    struct http1_connection connection = {.sink = &sink};
    struct error err;

    for (size_t at = 0, length = 0; at + 2 <= size; at += 2 + length) {
        int side = data[at] & 1;

        length = MIN_OF(data[at + 1], size - at - 2);
        if (data[at] & 2)
            http1_connection_skip(&connection, side, length, &err);
        else
            http1_connection_feed(&connection, side, (const char *)data + at + 2, length, 1, &err);
    }
    http1_connection_end(&connection, &err);
    http1_connection_release(&connection);
    sink_release(&sink);
    scrubber_release(&scrubber);
    return 0;
}
