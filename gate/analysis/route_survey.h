/*
 * One rough CPU profile a side of each route, played alone. It tells where to aim the replay, and
 * which routes pay for a finding. It is one pair of processes, and so no evidence for a verdict.
 */
#pragma once

#include "gate/analysis/change_record.h"
#include "gate/result/result.h"
#include "stats/model/ranking.h"

struct route_share {
    const char *name;
    double share; /* of the capture's requests */
};

struct route_list {
    struct route_share *items;
    size_t count;
    size_t capacity;
};

/* The route's place in the list, or the list's count. */
size_t route_list_find(const struct route_list *list, const char *name);

struct route_survey {
    const struct route_list *routes;
    struct dataset *dataset; /* a replicate for each route */
};

/* Release the survey either way. */
int route_survey_load(struct route_survey *survey, const struct route_list *routes,
                      const struct strlist profiles[SIDE_COUNT], const struct selection *selection,
                      struct error *err);
void route_survey_release(struct route_survey *survey);

/*
 * The routes that run edited code and are too small a part of the service for mixed rounds to see
 * their rise, the likeliest to have one first. `order` has room for all routes. Gives their number.
 */
size_t route_survey_rank(const struct route_survey *survey, const struct change_record *change,
                         double route_tolerance, struct ranked *order);
/* Adds each route's CPU to an analysed result, and to its findings the routes that pay. */
void route_survey_describe(const struct route_survey *survey, struct result *result);
/* Adds to its `unmeasured` the ranked routes that were not measured alone. */
void route_survey_list_unaimed(const struct route_survey *survey,
                               const struct change_record *change, double route_tolerance,
                               struct result *result);
