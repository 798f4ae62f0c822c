#include "stats/change_point/change_point.h"

#include <stdlib.h>

#include "stats/change_point/window_sizes.h"
#include "stats/model/design.h"
#include "stats/model/distribution.h"
#include "stats/model/robust.h"
#include "stats/model/tuning.h"

#define INTERVAL_TAIL 0.025

struct detector {
    const struct change_point_input *input;
    const struct series_list *list;
    double *mean_shares; /* by series */
    bool *is_tested;     /* by series */
    const double *sizes; /* by window */
    size_t tested;
};

/* A function that never reaches the floor cannot rise by it. */
static void choose_series(struct detector *detector)
{
    const struct change_point_input *input = detector->input;
    const struct window_list *windows = input->windows;

    for (size_t s = 0; s < detector->list->count; s++) {
        double sum = 0;
        double count = 0;

        for (size_t w = 0; detector->list->items[s].shares && w < windows->count; w++) {
            double share = share_unpack(detector->list->items[s].shares[w]);

            detector->mean_shares[s] += share / (double)windows->count;
            sum += share;
            count++;
            if (w + 1 == windows->count || windows->items[w + 1].point != windows->items[w].point) {
                detector->is_tested[s] |= sum >= input->floor * count;
                sum = count = 0;
            }
        }
        detector->tested += detector->is_tested[s];
    }
}

static void detector_init(struct detector *detector, const struct change_point_input *input,
                          const struct series_list *list, const double *sizes)
{
    *detector = (struct detector){input, list, xcalloc(list->count, sizeof(double)),
                                  xcalloc(list->count, sizeof(bool)), sizes};
    choose_series(detector);
}

static void detector_release(struct detector *detector)
{
    free(detector->mean_shares);
    free(detector->is_tested);
}

static void load_series(const struct detector *detector, size_t series, struct adjuster *adjuster)
{
    for (size_t w = 0; w < adjuster->windows->count; w++)
        adjuster->costs[w] =
            share_unpack(detector->list->items[series].shares[w]) / detector->sizes[w];
}

static void start_pass(const struct detector *detector, struct adjuster *adjuster)
{
    const struct change_point_input *input = detector->input;
    AUTO_FREE struct weighted *dispersions = xcalloc(detector->list->count, sizeof(*dispersions));
    size_t count = 0;

    adjuster_init(adjuster, input->windows);
    /* A regression raises a window's cost too, so only its unchanged part tells the load. */
    for (size_t w = 0; w < input->windows->count; w++)
        adjuster->costs[w] = input->windows->items[w].load * detector->sizes[w];
    adjuster_set_load(adjuster, adjuster->costs);
    for (size_t s = 0; s < detector->list->count; s++) {
        if (!detector->is_tested[s] || !detector->list->items[s].is_self)
            continue;
        load_series(detector, s, adjuster);
        adjuster_summarize(adjuster);
        dispersions[count++] = (struct weighted){segmentation_dispersion(&adjuster->series),
                                                 fmin(detector->mean_shares[s], SIZE_MOST_WEIGHT)};
    }
    adjuster->series.usual_dispersion = fmax(weighted_median(dispersions, count), 1);
    adjuster->series.alarm_rate = FALSE_ALARM_RATE / (double)(detector->tested + 1);
}

/* The index of the later step that brings the cost back to where it was before this one, or 0. */
static size_t find_undoing(const struct segmentation *found, size_t index)
{
    const struct level_change *step = &found->changes[index];
    double height = exp(step->level + step->size) - exp(step->level);

    for (size_t i = index + 1; i < found->count && step->kind == CHANGE_STEP; i++) {
        const struct level_change *later = &found->changes[i];

        if (later->kind == CHANGE_STEP &&
            (exp(later->level + later->size) - exp(step->level)) / height < UNDONE_REMAINDER)
            return i;
    }
    return 0;
}

/* One window alone may be a spike that has not had the time to go away. */
static bool rests_on_one_window(const struct window_list *windows, const struct level_change *step)
{
    return windows->items[1].point >= step->first ||
           windows->items[windows->count - 2].point < step->first;
}

static struct change_point estimate(const struct adjuster *adjuster, struct level_change place)
{
    double margin = student_quantile(INTERVAL_TAIL, place.df) * place.error;
    double level = exp(place.level);
    double before = fmax(level - adjuster->offset, 0);
    double scale = before > adjuster->offset ? level / before : NAN;

    return (struct change_point){
        .place = place,
        .before = before,
        .after = fmax(level * exp(place.size) - adjuster->offset, 0),
        .change = fmax(expm1(place.size) * scale, isnan(scale) ? NAN : -1),
        .low = fmax(expm1(place.size - margin) * scale, isnan(scale) ? NAN : -1),
        .high = expm1(place.size + margin) * scale,
    };
}

static void keep(struct change_points *all, struct change_point change,
                 const struct adjuster *adjuster)
{
    size_t points = adjuster->series.count;
    double *fitted = arena_alloc(&all->arena, points, sizeof(double));

    for (size_t p = 0; p < points; p++)
        fitted[p] = fmax(exp(adjuster->fitted[p]) - adjuster->offset, 0);
    change.fitted = fitted;
    change.means = arena_copy(&all->arena, adjuster->means, points * sizeof(double));
    *ARRAY_PUSH(all->items, all->count, all->capacity) = change;
}

static void add_changes(struct change_points *all, struct adjuster *adjuster, size_t series,
                        double tolerance, double floor)
{
    struct segmentation found = adjuster_fit(adjuster);
    double longest_spike = fmax(LONGEST_SPIKE_PART * (double)adjuster->series.count, LONGEST_SPIKE);

    for (size_t i = 0; i < found.count; i++) {
        struct change_point change = estimate(adjuster, found.changes[i]);
        size_t undoing = find_undoing(&found, i);
        double length = undoing ? (double)(found.changes[undoing].first - change.place.first) : 0;

        /* An improvement that was lost again is a regression, unless it was a mere dip. */
        if (undoing && length <= (change.place.size > 0 ? longest_spike : LONGEST_DIP)) {
            i = undoing;
            continue;
        }
        change.series = series;
        change.is_undone = undoing != 0;
        if (fabs(change.after - change.before) >= fmax(floor, tolerance * change.before) &&
            !rests_on_one_window(adjuster->windows, &change.place))
            keep(all, change, adjuster);
    }
}

/* The costs get a mean of 1, like the service's share of itself. */
static void load_whole(struct adjuster *adjuster, const double *values, const double *sizes)
{
    size_t count = adjuster->windows->count;
    double sum = 0;

    for (size_t w = 0; w < count; w++)
        sum += values[w] * sizes[w];
    for (size_t w = 0; w < count; w++)
        adjuster->costs[w] = sum > 0 ? values[w] * sizes[w] * (double)count / sum : 0;
}

static void size_windows(const struct change_point_input *input, double *sizes)
{
    AUTO_FREE bool *has_changed = xcalloc(input->parts.count, sizeof(bool));
    struct detector detector;
    struct adjuster adjuster;

    detector_init(&detector, input, &input->parts, sizes);
    window_sizes_estimate(input, detector.mean_shares, sizes);
    start_pass(&detector, &adjuster);
    for (size_t s = 0; s < input->parts.count; s++) {
        if (!detector.is_tested[s])
            continue;
        load_series(&detector, s, &adjuster);
        has_changed[s] = adjuster_fit(&adjuster).count > 0;
    }
    adjuster_release(&adjuster);
    window_sizes_refine(input, detector.mean_shares, has_changed, sizes);
    detector_release(&detector);
}

static void test_all(const struct detector *detector, struct change_points *found)
{
    const struct change_point_input *input = detector->input;
    struct adjuster adjuster;

    start_pass(detector, &adjuster);
    for (size_t s = 0; s < detector->list->count; s++) {
        if (!detector->is_tested[s])
            continue;
        load_series(detector, s, &adjuster);
        add_changes(found, &adjuster, s, input->tolerance, input->floor);
    }
    if (input->request_costs) {
        /* A window's cost is no measure of the load that could explain that same cost. */
        for (size_t w = 0; w < input->windows->count; w++)
            adjuster.costs[w] = input->windows->items[w].load / input->request_costs[w];
        adjuster_set_load(&adjuster, adjuster.costs);
        load_whole(&adjuster, input->request_costs, detector->sizes);
        add_changes(found, &adjuster, SERVICE_SERIES, fmax(input->tolerance, WHOLE_TOLERANCE), 0);
    }
    adjuster_release(&adjuster);
}

void change_points_find(const struct change_point_input *input, struct change_points *found)
{
    AUTO_FREE double *sizes = xcalloc(input->windows->count, sizeof(double));
    struct detector detector;

    *found = (struct change_points){0};
    if (input->windows->point_count < 2)
        return;
    size_windows(input, sizes);
    detector_init(&detector, input, &input->series, sizes);
    test_all(&detector, found);
    found->tested = detector.tested;
    detector_release(&detector);
}

void change_points_find_plain(const struct window_list *windows, const double *values,
                              size_t series, double alarm_rate, struct change_points *found)
{
    AUTO_FREE double *ones = xcalloc(windows->count, sizeof(double));
    struct adjuster adjuster;

    if (windows->point_count < 2)
        return;
    for (size_t w = 0; w < windows->count; w++)
        ones[w] = 1;
    adjuster_init(&adjuster, windows);
    adjuster.series.alarm_rate = alarm_rate;
    load_whole(&adjuster, values, ones);
    add_changes(found, &adjuster, series, WHOLE_TOLERANCE, 0);
    adjuster_release(&adjuster);
}

void change_points_release(struct change_points *found)
{
    free(found->items);
    arena_release(&found->arena);
    *found = (struct change_points){0};
}
