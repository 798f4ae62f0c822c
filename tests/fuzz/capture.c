/* Every capture reader, and the linker, the scrubber and the writers on whatever they accept. */
#include "replay/traffic/capture.h"

#include "replay/traffic/linker.h"
#include "replay/traffic/record_write.h"
#include "replay/traffic/scrub.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct stages {
    struct linker *linker;
    struct scrubber scrubber;
};

static int take(void *context, const struct request *request, UNUSED struct error *err)
{
    struct stages *stages = context;
    struct request copy = *request;
    AUTO_BUFFER out = {0};

    linker_add(stages->linker, &copy);
    scrubber_clean(&stages->scrubber, &copy);
    record_write_har(&out, &copy, 0);
    record_write_gor(&out, &copy, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stages stages = {linker_new(NULL, 0), {.keeps_responses = true}};
    struct sink sink = {.take = take, .context = &stages, .keeps_responses = true};
    struct error err;

    capture_read_memory(data, size, &sink, &err);
    sink_release(&sink);
    scrubber_release(&stages.scrubber);
    linker_free(stages.linker);
    return 0;
}
