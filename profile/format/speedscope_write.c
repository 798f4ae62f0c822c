#include <stdlib.h>

#include "profile/format/format.h"
#include "util/json.h"
#include "util/text.h"

static json_t *describe_frames(const struct profile *profile)
{
    json_t *frames = json_array();

    for (size_t f = 0; f < profile->function_count; f++) {
        const struct profile_function *function = &profile->functions[f];
        json_t *frame = json_object();

        json_put_text(frame, "name", function->name);
        if (*function->file)
            json_put_text(frame, "file", function->file);
        if (function->start_line)
            json_put_number(frame, "line", function->start_line);
        json_array_append_new(frames, frame);
    }
    return frames;
}

/* speedscope knows only times, bytes and "none". */
static json_t *describe_samples(const struct profile *profile, const struct measure *measure)
{
    static const char *const known_units[] = {UNIT_NANOSECONDS, "microseconds", "milliseconds",
                                              "seconds", UNIT_BYTES};
    json_t *json = json_pack("{s:s, s:s, s:i}", "type", "sampled", "unit", "none", "startValue", 0);
    json_t *samples = json_ensure_array(json, "samples");
    json_t *weights = json_ensure_array(json, "weights");
    double total = 0;

    json_put_text(json, "name", measure->type);
    for (size_t i = 0; i < ARRAY_LEN(known_units); i++)
        if (text_equal(measure->unit, known_units[i]))
            json_put_text(json, "unit", measure->unit);
    for (size_t s = 0; s < profile->sample_count; s++) {
        const struct profile_sample *sample = &profile->samples[s];
        double weight = measure_value(measure, profile, s);

        if (weight == 0)
            continue;

        json_t *stack = json_array();

        for (uint32_t i = 0; i < sample->depth; i++)
            json_array_append_new(stack, json_integer(profile->frames[sample->frames[i]].function));
        json_array_append_new(samples, stack);
        json_array_append_new(weights, json_from_number(weight));
        total += weight;
    }
    json_put_number(json, "endValue", total);
    return json;
}

void profile_encode_speedscope(const struct profile *profile, const struct measure *measure,
                               struct buffer *out)
{
    json_t *document = json_pack("{s:s, s:s, s:{s:o}, s:[o]}", "$schema",
                                 "https://www.speedscope.app/file-format-schema.json", "exporter",
                                 "profduel", "shared", "frames", describe_frames(profile),
                                 "profiles", describe_samples(profile, measure));
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);

    buffer_printf(out, "%s\n", text);
    json_decref(document);
}
