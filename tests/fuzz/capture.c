/* Every capture reader, and the scrubber and the writers on whatever they accept. */
#include "replay/traffic/capture.h"

#include "replay/traffic/record_write.h"
#include "replay/traffic/scrub.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int take(void *scrubber, const struct request *request, UNUSED struct error *err)
{
    struct request copy = *request;
    AUTO_BUFFER out = {0};

    scrubber_clean(scrubber, &copy);
    record_write_har(&out, &copy, 0);
    record_write_gor(&out, &copy, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scrubber scrubber = {.keeps_responses = true};
    struct sink sink = {.take = take, .context = &scrubber, .keeps_responses = true};
    struct error err;

    capture_read_memory(data, size, &sink, &err);
    sink_release(&sink);
    scrubber_release(&scrubber);
    return 0;
}
