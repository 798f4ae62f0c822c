#include "gate/baseline/series_query.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/series_counter.h"
#include "profile/format/format.h"
#include "profile/format/pprof_schema.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/input.h"
#include "util/protobuf.h"
#include "util/text.h"
#include "util/units.h"

#define SHORTEST_STEP_NS (15 * NS_PER_SECOND)
#define CPU_TIME_PART ":cpu:nanoseconds:"
enum { POINTS_PER_REQUEST = 240, LARGEST_BLANK_PROFILE = 1 << 16 };

struct time_range time_range_part(struct time_range whole, size_t index, size_t count)
{
    int64_t start_ms = whole.start_ns / NS_PER_MS;
    int64_t length_ms = whole.end_ns / NS_PER_MS - start_ms;

    return (struct time_range){(start_ms + length_ms * (int64_t)index / (int64_t)count) * NS_PER_MS,
                               (start_ms + length_ms * (int64_t)(index + 1) / (int64_t)count) *
                                   NS_PER_MS};
}

static size_t requests_for(const struct store *store, struct time_range range)
{
    return (size_t)((range.end_ns - range.start_ns - 1) /
                    store->backend->series->longest_range_ns) +
           1;
}

int series_query_list_types(struct store *store, struct time_range range, struct strlist *type_ids,
                            struct error *err)
{
    size_t count = requests_for(store, range);
    AUTO_STRLIST all = {0};

    for (size_t i = 0; i < count; i++)
        if (store->backend->series->list_types(store, time_range_part(range, i, count), &all, err) <
            0)
            return -1;
    for (size_t i = 0; i < all.count; i++)
        strlist_addf_once(type_ids, "%s", all.items[i]);
    return 0;
}

int series_query_find(struct store *store, const struct series_query *query, const char *label,
                      struct label_ranges *found, struct error *err)
{
    size_t count = requests_for(store, query->range);

    for (size_t i = 0; i < count; i++) {
        struct series_query part = {query->type_id, query->selector,
                                    time_range_part(query->range, i, count)};
        int64_t step_ns = (part.range.end_ns - part.range.start_ns) / POINTS_PER_REQUEST;
        AUTO_LABEL_RANGES seen = {0};

        step_ns = MAX_OF(step_ns / NS_PER_SECOND * NS_PER_SECOND, SHORTEST_STEP_NS);
        if (store->backend->series->find(store, &part, label, step_ns, &seen, err) < 0)
            return -1;
        for (size_t s = 0; s < seen.count; s++) {
            struct time_range within = {MAX_OF(seen.items[s].range.start_ns, part.range.start_ns),
                                        MIN_OF(seen.items[s].range.end_ns, part.range.end_ns)};

            if (within.start_ns < within.end_ns)
                label_ranges_add(found, seen.items[s].value, within);
        }
    }
    return 0;
}

/* No data comes as an empty body, or as a profile without samples and perhaps without a type. */
static bool is_blank(const struct buffer *pprof)
{
    struct input *input = NULL;
    AUTO_BUFFER plain = {0};
    struct error ignored;
    bool is_read = input_open_memory(&input, buffer_text(pprof), pprof->length, &ignored) == 0 &&
                   input_read_all(input, LARGEST_BLANK_PROFILE, &plain, &ignored) == 0;
    struct protobuf_reader reader = protobuf_reader_over(plain.data, plain.length);

    input_close(input);
    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        if (field.number == PPROF_SAMPLE)
            return false;
    return is_read && !reader.is_broken;
}

static int fetch_merged(struct store *store, const struct series_query *query, struct profile **out,
                        struct error *err)
{
    AUTO_BUFFER pprof = {0};
    struct profile *profile = NULL;

    if (requests_for(store, query->range) > 1) {
        error_set(err, "a window may be at most %s long",
                  units_duration((double)store->backend->series->longest_range_ns).text);
        return error_hint(err, "ask for more windows, or for a shorter time");
    }
    if (store->backend->series->merge(store, query, &pprof, err) < 0)
        return -1;
    if (!is_blank(&pprof) && profile_parse(&profile, pprof.data, pprof.length, err) < 0) {
        err->kind = ERROR_FAILED;
        return error_wrap(err, "the server's profile cannot be read");
    }
    if (!profile || profile->type_count == 0 || profile_total(profile, 0) <= 0) {
        profile_free(profile);
        return error_set_kind(err, ERROR_NOT_FOUND, "no samples match %s", query->selector);
    }
    *out = profile;
    return 0;
}

/* The count behind a CPU time is a type of its own, if the client sent one. 0 if it is unknown. */
static int count_samples(struct store *store, const struct series_query *query,
                         const struct strlist *type_ids, double *count, struct error *err)
{
    const char *part = strstr(query->type_id, CPU_TIME_PART);
    AUTO_FREE char *id = part ? xasprintf("%.*s:samples:count:%s", (int)(part - query->type_id),
                                          query->type_id, part + strlen(CPU_TIME_PART))
                              : NULL;
    struct profile *counts = NULL;

    if (!id || !store->backend->series->keeps_counts || !strlist_has(type_ids, id))
        return 0;
    if (fetch_merged(store, &(struct series_query){id, query->selector, query->range}, &counts,
                     err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    *count = profile_total(counts, 0);
    profile_free(counts);
    return 0;
}

/* The servers' own periods are invented or 0. */
static int restore_period(struct store *store, const struct series_query *query,
                          const struct strlist *type_ids, struct profile *profile,
                          struct error *err)
{
    double count = 0;

    profile->period = 0;
    if (!strstr(query->type_id, ":cpu:nanoseconds"))
        return 0;
    if (count_samples(store, query, type_ids, &count, err) < 0)
        return -1;
    if (count > 0)
        profile->period = llround(profile_total(profile, 0) / count);
    else if (store->access->sample_rate)
        profile->period = NS_PER_SECOND / store->access->sample_rate;
    profile->period_type = (struct profile_type){"cpu", UNIT_NANOSECONDS};
    return 0;
}

/* Where the server limits a profile's nodes, it sums the rest under a leaf named "other". */
static double truncated_share(const struct profile *profile)
{
    double cut = 0;

    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct profile_sample *sample = &profile->samples[i];
        const struct profile_function *leaf =
            sample->depth
                ? &profile->functions[profile->frames[sample->frames[sample->depth - 1]].function]
                : NULL;

        if (leaf && text_equal(leaf->name, "other") && !*leaf->file)
            cut += profile->values[i * profile->type_count];
    }
    return cut / profile_total(profile, 0);
}

static void warn_of_limits(struct store *store, const struct series_query *query,
                           const struct profile *profile)
{
    double share = truncated_share(profile);

    if (share > 0 && !store->was_truncated) {
        store->was_truncated = true;
        strlist_addf(&store->warnings,
                     "the server cut small functions out of its profiles: %s of one is under "
                     "'other', which is never blamed; raise the tenant's limit on nodes",
                     units_percent(share).text);
    }
    if (strstr(query->type_id, ":inuse_"))
        strlist_addf_once(&store->warnings,
                          "the server sums a window's heap snapshots, so its heap profiles give "
                          "shares, not sizes");
}

int series_query_fetch(struct store *store, const struct series_query *query,
                       const struct strlist *type_ids, struct profile **out, struct error *err)
{
    struct profile *profile = NULL;
    bool is_counter = series_is_counter(store, query->type_id);

    if (interrupt_check(err) < 0 ||
        (is_counter ? series_counter_fetch(store, query, fetch_merged, &profile, err)
                    : fetch_merged(store, query, &profile, err)) < 0)
        return -1;
    if (restore_period(store, query, type_ids, profile, err) < 0) {
        profile_free(profile);
        return -1;
    }
    warn_of_limits(store, query, profile);
    profile->start_ns = query->range.start_ns;
    if (!is_counter)
        profile->duration_ns = query->range.end_ns - query->range.start_ns;
    profile->origin.service = arena_strdup(&profile->arena, store->place.service);
    profile->origin.source = "production";
    *out = profile;
    return 0;
}
