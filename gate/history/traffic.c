/* Tells code that costs more for each request from code that is only asked for more. */
#include "gate/history/state.h"

/* A rate explains a change if it leaves less than this part of it. */
#define UNEXPLAINED_PART 0.35

void history_find_traffic_changes(struct history *history)
{
    const struct timeline *timeline = &history->timeline;
    AUTO_FREE double *values = xcalloc(timeline->count, sizeof(double));

    for (size_t r = 0; r < history->rates.count; r++) {
        const double *known = history->rates.items[r].values;
        size_t source = 0;

        /* A gap in the server's data is no change, so it takes the nearest value before it. */
        while (source + 1 < timeline->count && isnan(known[source]))
            source++;
        for (size_t i = 0; i < timeline->count; i++) {
            source = isnan(known[i]) ? source : i;
            values[i] = isnan(known[source]) ? 0 : known[source];
        }
        change_points_find_plain(&timeline->windows, values, r,
                                 FALSE_ALARM_RATE / (double)history->rates.count,
                                 &history->traffic);
    }
}

static double ratio_across(const struct history *history, const double *values,
                           const struct change_point *change)
{
    return timeline_mean(&history->timeline, values,
                         change_side(&history->changes, change, SIDE_CANDIDATE)) /
           timeline_mean(&history->timeline, values,
                         change_side(&history->changes, change, SIDE_BASELINE));
}

static size_t busiest_route(const struct history *history)
{
    struct point_range all = {0, history->timeline.windows.point_count};
    const struct request_rate *rates = history->rates.items;
    size_t busiest = history->rates.count - 1;

    for (size_t r = 1; r < history->rates.count; r++)
        if (timeline_mean(&history->timeline, rates[r].values, all) >
            timeline_mean(&history->timeline, rates[busiest].values, all))
            busiest = r;
    return busiest;
}

/*
 * Among many rates one fits by chance, so it must have changed then itself. When another did, the
 * busiest route's cost may have stayed as it was and only become a larger share.
 */
static bool may_explain(const struct history *history, const struct change_point *change,
                        size_t rate)
{
    for (size_t i = 0; i < history->traffic.count; i++)
        if (changes_coincide(change, &history->traffic.items[i]) &&
            (history->traffic.items[i].series == rate || rate == busiest_route(history)))
            return true;
    return false;
}

struct traffic_effect history_traffic_effect(const struct history *history,
                                             const struct change_point *change)
{
    const struct request_rates *rates = &history->rates;
    const struct request_rate *best = NULL;

    if (rates->count == 0)
        return (struct traffic_effect){0};

    double fleet = ratio_across(history, history->fleet_costs, change);
    double all = ratio_across(history, rates->items[0].values, change);
    double share = history_plain_share(history, change, SIDE_CANDIDATE) /
                   history_plain_share(history, change, SIDE_BASELINE);
    double cost = share * (isnan(fleet) ? all : fleet);
    double least = UNEXPLAINED_PART * fabs(change->place.size);

    for (size_t r = 0; r < rates->count; r++) {
        double rate = ratio_across(history, rates->items[r].values, change);

        if (fabs(log(cost / rate)) < least && may_explain(history, change, r)) {
            least = fabs(log(cost / rate));
            best = &rates->items[r];
        }
    }

    const struct request_rate *shown = best ? best : &rates->items[0];
    double rate = ratio_across(history, shown->values, change);

    return (struct traffic_effect){shown->name, rate - 1, cost / rate - 1, best != NULL};
}
