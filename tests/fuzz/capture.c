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
    dump_har(&out, &copy, 0);
    dump_gor(&out, &copy, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scrubber scrubber = {0};
    struct reading reading = {.take = take, .context = &scrubber};
    struct error err;

    capture_read_memory(data, size, &reading, &err);
    reading_release(&reading);
    scrubber_release(&scrubber);
    return 0;
}
