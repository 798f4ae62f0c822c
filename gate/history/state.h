/* What the steps of a history share. */
#pragma once

#include "gate/history/causes.h"
#include "gate/history/history.h"
#include "gate/history/request_rates.h"
#include "stats/change_point/sides.h"

struct history {
    const struct history_query *query;
    struct timeline timeline;
    struct share_table table;
    struct request_rates rates;
    struct change_points changes;
    struct change_points traffic; /* in the rates */
    struct cause_list causes;
    double *fleet_costs; /* by entry */
};

/* The function's share of the windows on one side as they are, with no adjustment. */
double history_plain_share(const struct history *history, const struct change_point *change,
                           enum side side);

/* traffic.c */

struct traffic_effect {
    const char *series; /* NULL if no rates were asked for */
    double change, per_request_change;
    bool explains; /* the cost a second moved with that rate, so it is only asked for more */
};

void history_find_traffic_changes(struct history *history);
struct traffic_effect history_traffic_effect(const struct history *history,
                                             const struct change_point *change);

/* history_json.c */

/* Fills the document, for which it ranks the commits and finds the traces of the regressions. */
int history_describe(struct history *history, json_t *document, struct error *err);
