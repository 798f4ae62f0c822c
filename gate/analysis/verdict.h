/* From profiles on disk to a result document: the step that check, compare and canary share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gate/analysis/change_record.h"
#include "gate/config/policy_settings.h"
#include "gate/result/exit_code.h"
#include "stats/model/design.h"
#include "util/json.h"

/* The replicates (files, or folders of one process's windows) for one type. */
struct measurement {
    const char *type; /* NULL: the most fitting */
    struct strlist replicates[SIDE_COUNT];
    /* For a leak: one long-lived process's snapshots of `held_type`. May be empty. */
    struct strlist soak[SIDE_COUNT];
    const char *held_type;
};

struct verdict_request {
    enum design design;
    const struct policy_settings *policy;
    const struct selection *selection;      /* may be NULL; its type is each measurement's */
    const struct measurement *measurements; /* the first gives the result's `total` */
    size_t measurement_count;
    const struct metric *series;
    size_t series_count;
    const struct strlist *accepts;    /* the values of Profduel-Accept trailers; may be NULL */
    const struct strlist *production; /* CPU replicates that weigh a paired verdict; may be NULL */
    const struct change_record *change; /* may be NULL */
    double alarm_share; /* of the false-alarm rate that this look may spend; 0: all */
};

/* Makes a result with the verdict, findings and all else that profiles can tell. */
int verdict_reach(const struct verdict_request *request, json_t **result, struct error *err);

/* Whether the result has no regression, but rises that fresh rounds could make one. */
bool verdict_has_suspects(const json_t *result);
/*
 * Tests the result's suspects, and nothing else, on the rounds of `fresh`, which the result must
 * not have seen. Those that rise again become regressions. stats/test/sequential.h has the
 * reasoning.
 */
int verdict_confirm(const struct verdict_request *fresh, json_t *result, struct error *err);
/* Makes the verdict inconclusive, and its regressions suspects. `more_data` may be NaN. */
void verdict_withhold(json_t *result, const char *reason, double more_data);

/* The result's exit code, once `inconclusive` and `warn_only` are applied. Notes them in it. */
enum exit_code verdict_exit_code(json_t *result, const struct policy_settings *policy);

/* The routes that trailers accept, which are to be left out on both sides. */
void verdict_accepted_routes(const struct strlist *accepts, struct strlist *routes);
