#include "stats/change_point/change_point.h"

#include <stdlib.h>

#include "stats/model/design.h"
#include "stats/model/distribution.h"
#include "stats/model/robust.h"
#include "stats/model/tuning.h"

#define INTERVAL_TAIL 0.025

struct detector {
    const struct change_point_input *input;
    double *mean_shares; /* by series */
    bool *is_tested;     /* by series */
    bool *has_changed;   /* by series */
    double *sizes;       /* by window: what the unchanged functions cost, against their mean */
    size_t tested;
};

/* A function that never reaches the floor cannot rise by it. */
static void choose_series(struct detector *detector)
{
    const struct change_point_input *input = detector->input;
    const struct window_list *windows = input->windows;

    for (size_t s = 0; s < input->series_count; s++) {
        double sum = 0;
        double count = 0;

        for (size_t w = 0; input->series[s].shares && w < windows->count; w++) {
            double share = share_unpack(input->series[s].shares[w]);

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

/*
 * A window's size is the median of its functions' costs against their means, and once it is known
 * which changed, the more precise mean of the others. Small functions count together, as one.
 */
static double size_of(const struct detector *detector, size_t window, bool is_first_pass,
                      struct weighted *ratios)
{
    const struct change_point_input *input = detector->input;
    double rest = 1;
    double mean_rest = 1;
    double sum = 0;
    double weight = 0;
    size_t count = 0;

    for (size_t s = 0; s < input->series_count; s++) {
        double mean = detector->mean_shares[s];

        if (!input->series[s].is_self || (mean < SIZE_LEAST_SHARE && !detector->has_changed[s]))
            continue;

        double share = share_unpack(input->series[s].shares[window]);

        rest -= share;
        mean_rest -= mean;
        if (!detector->has_changed[s])
            ratios[count++] = (struct weighted){share / mean, fmin(mean, SIZE_MOST_WEIGHT)};
    }
    if (mean_rest >= SIZE_MOST_WEIGHT)
        ratios[count++] = (struct weighted){rest / mean_rest, mean_rest};
    if (is_first_pass)
        return weighted_median(ratios, count);
    for (size_t i = 0; i < count; i++) {
        sum += ratios[i].value * ratios[i].weight;
        weight += ratios[i].weight;
    }
    return weight > 0 ? sum / weight : 0;
}

static void find_sizes(struct detector *detector, bool is_first_pass)
{
    AUTO_FREE struct weighted *ratios = xcalloc(detector->input->series_count + 1, sizeof(*ratios));

    for (size_t w = 0; w < detector->input->windows->count; w++) {
        double size = size_of(detector, w, is_first_pass, ratios);

        if (size > 0 || is_first_pass)
            detector->sizes[w] = size > 0 ? size : 1;
    }
}

static void load_series(const struct detector *detector, size_t series, struct adjuster *adjuster)
{
    for (size_t w = 0; w < adjuster->windows->count; w++)
        adjuster->costs[w] =
            share_unpack(detector->input->series[series].shares[w]) / detector->sizes[w];
}

static void start_pass(const struct detector *detector, struct adjuster *adjuster)
{
    const struct change_point_input *input = detector->input;
    AUTO_FREE struct weighted *dispersions = xcalloc(input->series_count, sizeof(*dispersions));
    size_t count = 0;

    adjuster_init(adjuster, input->windows);
    /* A regression raises a window's cost too, so only its unchanged part tells the load. */
    for (size_t w = 0; w < input->windows->count; w++)
        adjuster->costs[w] = input->windows->items[w].load * detector->sizes[w];
    adjuster_set_load(adjuster, adjuster->costs);
    for (size_t s = 0; s < input->series_count; s++) {
        if (!detector->is_tested[s] || !input->series[s].is_self)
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

static void mark_changed(struct detector *detector)
{
    struct adjuster adjuster;

    start_pass(detector, &adjuster);
    for (size_t s = 0; s < detector->input->series_count; s++) {
        if (!detector->is_tested[s] || !detector->input->series[s].is_self)
            continue;
        load_series(detector, s, &adjuster);
        detector->has_changed[s] = adjuster_fit(&adjuster).count > 0;
    }
    adjuster_release(&adjuster);
}

static void test_all(const struct detector *detector, struct change_points *found)
{
    const struct change_point_input *input = detector->input;
    struct adjuster adjuster;

    start_pass(detector, &adjuster);
    for (size_t s = 0; s < input->series_count; s++) {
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
    AUTO_FREE double *mean_shares = xcalloc(input->series_count, sizeof(double));
    AUTO_FREE bool *is_tested = xcalloc(input->series_count, sizeof(bool));
    AUTO_FREE bool *has_changed = xcalloc(input->series_count, sizeof(bool));
    AUTO_FREE double *sizes = xcalloc(input->windows->count, sizeof(double));
    struct detector detector = {input, mean_shares, is_tested, has_changed, sizes};

    *found = (struct change_points){0};
    if (input->windows->point_count < 2)
        return;
    choose_series(&detector);
    find_sizes(&detector, true);
    mark_changed(&detector);
    find_sizes(&detector, false);
    test_all(&detector, found);
    found->tested = detector.tested;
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
