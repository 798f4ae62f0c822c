#include "stats/change_point/sides.h"

enum {
    SIDE_POINTS = 12, /* further off, other changes would mix in */
    LEAST_SIDE_POINTS = 3,
};

static struct point_range widest_side(const struct change_point *change, enum side side)
{
    struct level_change place = change->place;
    size_t length = MIN_OF((place.to - place.first) / 4 + 1, SIDE_POINTS);

    if (place.kind == CHANGE_DRIFT)
        return side == SIDE_BASELINE
                   ? (struct point_range){place.first - 1, place.first - 1 + length}
                   : (struct point_range){place.to - length, place.to};
    if (side == SIDE_BASELINE)
        return (struct point_range){place.first - MIN_OF(place.first - place.from, SIDE_POINTS),
                                    place.first};
    return (struct point_range){place.first, MIN_OF(place.to, place.first + SIDE_POINTS)};
}

struct point_range change_side(const struct change_points *all, const struct change_point *change,
                               enum side side)
{
    struct point_range range = widest_side(change, side);

    for (size_t i = 0; i < all->count && change->place.kind == CHANGE_STEP; i++) {
        size_t other = all->items[i].place.first;

        if (all->items[i].place.kind != CHANGE_STEP)
            continue;
        if (side == SIDE_BASELINE && other + LEAST_SIDE_POINTS <= range.end)
            range.first = MAX_OF(range.first, other);
        if (side == SIDE_CANDIDATE && other >= range.first + LEAST_SIDE_POINTS)
            range.end = MIN_OF(range.end, other);
    }
    return range;
}

/* A callee's drift may be too faint to tell from a step, and a faint step has a wide place. */
bool changes_coincide(const struct change_point *clearer, const struct change_point *other)
{
    size_t last = clearer->place.kind == CHANGE_DRIFT ? clearer->place.to : clearer->place.latest;
    size_t other_last = other->place.kind == CHANGE_DRIFT ? other->place.to : other->place.latest;

    if (clearer->place.kind == CHANGE_STEP && other->place.kind == CHANGE_DRIFT)
        return false;
    return other->place.earliest <= last && clearer->place.earliest <= other_last;
}
