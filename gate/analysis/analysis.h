/* From profiles on disk to a result: the step that check, compare and canary share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gate/analysis/change_record.h"
#include "gate/analysis/route_survey.h"
#include "gate/config/policy_settings.h"
#include "gate/result/result.h"

/* The replicates (files, or folders of one process's windows) of one measure. */
struct measurement {
    const char *type; /* NULL: the most fitting */
    struct strlist replicates[SIDE_COUNT];
    /* Further rounds, on which only the suspects are tested. May be empty. */
    struct strlist fresh[SIDE_COUNT];
    /* For a leak: one long-lived process's snapshots. May be empty. */
    struct strlist soak[SIDE_COUNT];
    /* For CPU time: counts of instructions, as a second witness. May be empty. */
    struct strlist counts[SIDE_COUNT];
    /* For CPU time: a recording that may have digests of machine code. May be NULL. */
    const char *machine_code_folder;
    /* For CPU time: the route that was played alone. Without a name, it is the capture's mix. */
    struct route_share route;
};

void measurement_release(struct measurement *measurement);

/* What one look at the data may spend. A zeroed one is a whole analysis, at the usual rates. */
struct look {
    double alarm_share;    /* of the false-alarm rate */
    double miss_rate;      /* of a rise of the resolution passing */
    bool is_decision_only; /* which is quicker, and leaves the result without findings */
};

struct analysis_input {
    enum design design;
    const struct policy_settings *policy;
    const struct selection *selection;      /* may be NULL; its type is each measurement's */
    const struct measurement *measurements; /* the first gives the total; routes come last */
    size_t measurement_count;
    const struct metric *metrics;
    size_t metric_count;
    const struct metric *fresh_metrics; /* of the fresh rounds */
    size_t fresh_metric_count;
    const struct strlist *accepts;    /* the values of Profduel-Accept trailers; may be NULL */
    const struct strlist *production; /* CPU replicates that weigh a paired verdict; may be NULL */
    const struct change_record *change; /* may be NULL */
    struct look look;
};

/*
 * Adds to an initialised result all that the profiles and metrics tell, and concludes it. The
 * conditions that it already has count towards the verdict.
 */
int analyze(const struct analysis_input *input, struct result *result, struct error *err);
