#include "stats/change_point/window_sizes.h"

#include <stdlib.h>

#include "stats/model/robust.h"
#include "stats/model/tuning.h"

/* The weights and the sizes depend on each other. */
enum { WEIGHING_PASSES = 3 };

struct reference {
    const packed_share *shares; /* by window */
    double mean, weight;
};

struct references {
    const struct window_list *windows;
    struct reference *items;
    size_t count;
    packed_share *rest; /* the shares of all small parts, which count as one */
};

static void add_reference(struct references *references, const packed_share *shares, double mean)
{
    references->items[references->count++] =
        (struct reference){shares, mean, fmin(mean, SIZE_MOST_WEIGHT)};
}

static void list_references(struct references *references, const struct change_point_input *input,
                            const double *mean_shares, const bool *has_changed)
{
    size_t windows = input->windows->count;
    AUTO_FREE double *large = xcalloc(windows, sizeof(double));
    double mean_rest = 1;

    *references = (struct references){
        .windows = input->windows,
        .items = xcalloc(input->parts.count + 1, sizeof(struct reference)),
        .rest = xcalloc(windows, sizeof(packed_share)),
    };
    for (size_t s = 0; s < input->parts.count; s++) {
        const struct share_series *series = &input->parts.items[s];
        bool is_changed = has_changed && has_changed[s];

        if (mean_shares[s] < SIZE_LEAST_SHARE && !is_changed)
            continue;
        for (size_t w = 0; w < windows; w++)
            large[w] += share_unpack(series->shares[w]);
        mean_rest -= mean_shares[s];
        if (!is_changed)
            add_reference(references, series->shares, mean_shares[s]);
    }
    for (size_t w = 0; w < windows; w++)
        references->rest[w] = share_pack(1 - large[w]);
    if (mean_rest >= SIZE_LEAST_SHARE)
        add_reference(references, references->rest, mean_rest);
}

static void release_references(struct references *references)
{
    free(references->items);
    free(references->rest);
}

static double ratio_at(const struct reference *reference, size_t window)
{
    return share_unpack(reference->shares[window]) / reference->mean;
}

/* Of its points against the sizes. A few points may agree by chance, so counting sets the least. */
static double variance_of(const struct reference *reference, const struct window_list *windows,
                          const double *sizes)
{
    double cost = 0, size = 0, samples = 0, squares = 0, least = 0;

    for (size_t w = 0; w < windows->count; w++) {
        cost += ratio_at(reference, w);
        size += sizes[w];
        samples += windows->items[w].samples;
        if (w + 1 < windows->count && windows->items[w + 1].point == windows->items[w].point)
            continue;
        squares += pow(cost / size - 1, 2);
        least +=
            1 / (samples * fmin(reference->mean, SIZE_MOST_WEIGHT)) + DEPLOY_SPREAD * DEPLOY_SPREAD;
        cost = size = samples = 0;
    }
    return fmax(squares, least) / (double)windows->point_count;
}

static void reweigh(struct references *references, const double *sizes)
{
    for (size_t i = 0; i < references->count; i++)
        references->items[i].weight =
            1 / variance_of(&references->items[i], references->windows, sizes);
}

static double weighted_mean(struct weighted *items, size_t count)
{
    double sum = 0, weight = 0;

    for (size_t i = 0; i < count; i++) {
        sum += items[i].value * items[i].weight;
        weight += items[i].weight;
    }
    return weight > 0 ? sum / weight : 0;
}

/* A window without any of these parts keeps its size. */
static void set_sizes(const struct references *references,
                      double (*average)(struct weighted *, size_t), double *sizes)
{
    AUTO_FREE struct weighted *ratios = xcalloc(references->count, sizeof(*ratios));

    for (size_t w = 0; w < references->windows->count; w++) {
        for (size_t i = 0; i < references->count; i++)
            ratios[i] =
                (struct weighted){ratio_at(&references->items[i], w), references->items[i].weight};

        double size = average(ratios, references->count);

        if (size > 0)
            sizes[w] = size;
    }
}

void window_sizes_estimate(const struct change_point_input *input, const double *mean_shares,
                           double *sizes)
{
    struct references references;

    list_references(&references, input, mean_shares, NULL);
    for (size_t w = 0; w < input->windows->count; w++)
        sizes[w] = 1;
    set_sizes(&references, weighted_median, sizes);
    for (int pass = 0; pass < WEIGHING_PASSES; pass++) {
        reweigh(&references, sizes);
        set_sizes(&references, weighted_median, sizes);
    }
    release_references(&references);
}

void window_sizes_refine(const struct change_point_input *input, const double *mean_shares,
                         const bool *has_changed, double *sizes)
{
    struct references references;

    list_references(&references, input, mean_shares, has_changed);
    for (int pass = 0; pass < WEIGHING_PASSES; pass++) {
        reweigh(&references, sizes);
        set_sizes(&references, weighted_mean, sizes);
    }
    release_references(&references);
}
