#include "gate/baseline/series_counter.h"

#include <stdlib.h>

#include "profile/load/merge.h"
#include "util/clock.h"
#include "util/patterns.h"
#include "util/text.h"

/* The sums by stack, whose frames are numbered as in `profile`. It has no samples until the end. */
struct difference {
    struct store *store;
    const char *type_id;
    series_fetcher fetch;
    struct profile *profile;
    struct intern_table stacks;
    double *sums;
    size_t capacity;
};

bool series_is_counter(const struct store *store, const char *type_id)
{
    static const char *const counters[] = {"*:alloc_*", "*:delay:*", "*:contentions:count:*:*",
                                           NULL};

    return store->backend->series->list_scrapes && !text_ends_with(type_id, ":delta") &&
           patterns_match(counters, type_id);
}

static void add_samples(struct difference *difference, const struct profile *scraped, double sign)
{
    AUTO_FREE uint32_t *numbers = xcalloc(scraped->frame_count, sizeof(*numbers));

    for (uint32_t i = 0; i < scraped->frame_count; i++)
        numbers[i] = profile_copy_frame(difference->profile, scraped, i);
    for (size_t i = 0; i < scraped->sample_count; i++) {
        const struct profile_sample *sample = &scraped->samples[i];
        AUTO_FREE uint32_t *stack = xcalloc(sample->depth + 1, sizeof(*stack));
        size_t known = difference->stacks.count;

        for (size_t k = 0; k < sample->depth; k++)
            stack[k] = numbers[sample->frames[k]];

        uint32_t number = intern_add(&difference->stacks, stack, sample->depth * sizeof(*stack));

        if (number == known)
            *ARRAY_PUSH(difference->sums, known, difference->capacity) = 0;
        difference->sums[number] += sign * scraped->values[i * scraped->type_count];
    }
}

/* Ranges are sent in whole milliseconds, with both ends, and a scrape's time is finer. */
static int add_scrape(struct difference *difference, const struct scrape *scrape, double sign,
                      struct error *err)
{
    int64_t start_ns = scrape->time_ns / NS_PER_MS * NS_PER_MS;
    struct series_query query = {
        difference->type_id, scrape->selector, {start_ns, start_ns + 2 * NS_PER_MS}};
    struct profile *scraped = NULL;

    if (scrape->total <= 0)
        return 0;
    if (difference->fetch(difference->store, &query, &scraped, err) < 0)
        return -1;
    if (difference->profile->type_count == 0)
        profile_add_type(difference->profile, scraped->types->name, scraped->types->unit);
    add_samples(difference, scraped, sign);
    profile_free(scraped);
    return 0;
}

/* A total that falls belongs to a new process under the same labels. */
static bool is_same_process(const struct scrape *earlier, const struct scrape *later)
{
    return text_equal(earlier->selector, later->selector) && later->total >= earlier->total;
}

static int add_processes(struct difference *difference, const struct scrape_list *scrapes,
                         struct error *err)
{
    int64_t series_ns = 0;

    for (size_t first = 0, last = 0; first < scrapes->count; first = ++last) {
        const struct scrape *items = scrapes->items;

        while (last + 1 < scrapes->count && is_same_process(&items[last], &items[last + 1]))
            last++;
        if (first > 0 && !text_equal(items[first - 1].selector, items[first].selector))
            series_ns = 0;
        series_ns += items[last].time_ns - items[first].time_ns;
        difference->profile->duration_ns = MAX_OF(difference->profile->duration_ns, series_ns);
        if (items[last].total > items[first].total &&
            (add_scrape(difference, &items[last], 1, err) < 0 ||
             add_scrape(difference, &items[first], -1, err) < 0))
            return -1;
    }
    return 0;
}

/* Go scales its samples by their mean size, so a stack's estimate can fall a little. */
static void keep_rises(struct difference *difference)
{
    for (size_t i = 0; i < difference->stacks.count; i++) {
        size_t size = difference->stacks.keys[i].size;
        const uint32_t *stack = (const void *)difference->stacks.keys[i].bytes;

        if (difference->sums[i] > 0)
            *profile_add_sample(difference->profile, stack, size / sizeof(*stack), 0) =
                difference->sums[i];
    }
}

int series_counter_fetch(struct store *store, const struct series_query *query,
                         series_fetcher fetch, struct profile **profile, struct error *err)
{
    struct difference difference = {store, query->type_id, fetch, profile_new()};
    struct scrape_list scrapes = {0};
    int status = store->backend->series->list_scrapes(store, query, &scrapes, err) < 0
                     ? -1
                     : add_processes(&difference, &scrapes, err);

    if (status == 0)
        keep_rises(&difference);
    if (status == 0 && difference.profile->sample_count == 0)
        status =
            error_set_kind(err, ERROR_NOT_FOUND, "nothing was counted for %s", query->selector);
    if (status == 0)
        *profile = difference.profile;
    else
        profile_free(difference.profile);
    intern_release(&difference.stacks);
    free(difference.sums);
    free(scrapes.items);
    arena_release(&scrapes.arena);
    return status;
}
