/* Every profile format, since the content picks the reader; then all that takes a profile. */
#include <stdint.h>
#include <stdlib.h>

#include "profile/format/format.h"
#include "profile/load/sample_count.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_all_formats(const struct profile *profile)
{
    struct profile *again = NULL;
    struct sample_counter counter;
    struct measure measure;
    struct error err;
    AUTO_BUFFER out = {0};

    profile_encode_pprof(profile, &out);
    if (profile_parse(&again, out.data, out.length, &err) == 0 &&
        again->sample_count != profile->sample_count)
        abort();
    profile_free(again);
    if (measure_find(&measure, profile, measure_default_type(profile), &err) < 0)
        return;
    sample_counter_init(&counter, profile, &measure);
    profile_encode_folded(profile, &measure, &out);
    profile_encode_speedscope(profile, &measure, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *profile = NULL;
    struct error err;

    if (profile_parse(&profile, data, size, &err) == 0)
        write_all_formats(profile);
    profile_free(profile);
    return 0;
}
