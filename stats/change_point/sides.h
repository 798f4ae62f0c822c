/* Which points of a history show a change, and which changes belong to one time. */
#pragma once

#include "profile/dataset.h"
#include "stats/change_point/change_point.h"

/* The points that show the old or the new level. A step's end at the nearest other step. */
struct point_range change_side(const struct change_points *all, const struct change_point *change,
                               enum side side);
/* Whether the other change can belong to the same time as the clearer one. */
bool changes_coincide(const struct change_point *clearer, const struct change_point *other);
