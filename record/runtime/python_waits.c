#include "record/runtime/python_waits.h"

#include "profile/measure.h"
#include "util/patterns.h"
#include "util/text.h"

static bool is_installed(const struct profile *profile, uint32_t frame)
{
    static const char *const files[] = {"*/lib/python*", "*-packages/*", "<frozen *", NULL};

    return patterns_match(files, profile->functions[profile->frames[frame].function].file);
}

/*
 * A server calls the service's code to handle a request, and waits for the next one in its own. The
 * script that started the server is at the root of both stacks.
 */
static bool is_in_handler(const struct profile *profile, const struct profile_sample *sample)
{
    for (uint32_t i = 1; i < sample->depth; i++)
        if (is_installed(profile, sample->frames[i - 1]) &&
            !is_installed(profile, sample->frames[i]) &&
            !text_equal(profile->functions[profile->frames[sample->frames[i]].function].name,
                        "<module>"))
            return true;
    return false;
}

static bool drop_running_line(struct profile_function *function, UNUSED struct buffer *space)
{
    function->start_line = 0;
    return true;
}

struct profile *python_waits_from_counts(struct profile *counts, int64_t period_ns, bool is_command)
{
    static const struct profile_type types[] = {
        {"samples", UNIT_COUNT}, {"delay", UNIT_NANOSECONDS}, {0}};
    struct combine_rule rule = {.sources = {PYTHON_ALL_SAMPLES, PYTHON_ALL_SAMPLES},
                                .factors = {1, (double)period_ns},
                                .keeps_sample = is_command ? NULL : is_in_handler,
                                .adapt_function = drop_running_line};
    struct combiner waits;

    for (size_t i = 0; i < counts->sample_count; i++) {
        double *values = &counts->values[i * counts->type_count];
        double blocked = values[PYTHON_ALL_SAMPLES] - values[PYTHON_RUNNING_SAMPLES];

        /* The two sets are taken at different moments, so a line that mostly runs leaves noise. */
        values[PYTHON_ALL_SAMPLES] = blocked > values[PYTHON_RUNNING_SAMPLES] + 1 ? blocked : 0;
    }
    combiner_init(&waits, types);
    combiner_add(&waits, counts, &rule);
    return combiner_finish(&waits);
}
