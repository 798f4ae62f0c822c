/*
 * One cause, one finding: take the function that stands out most, find its cause, set the cause's
 * stacks aside, test everything again, and repeat.
 */
#pragma once

#include "stats/test/hypothesis.h"
#include "stats/test/residual.h"

struct search {
    struct test_family family;
    struct residual residual; /* what the findings so far leave unexplained */
    struct comparison *comparison;
    bool *is_settled;    /* by function */
    size_t causes;       /* the regressions, or improvements, that were found */
    double service_q;    /* of a change that proved to be spread over the service; else 1 */
    double certain_rise; /* of the total, if that is significant; else 0 */
};

void search_init(struct search *search, const struct model *model, enum direction direction,
                 struct comparison *comparison);
void search_release(struct search *search);

/* Each of these adds findings to the comparison. Call them in this order. */
void search_accepted(struct search *search);
void search_causes(struct search *search);
void search_labels(struct search *search);
void search_service(struct search *search);
void search_suspects(struct search *search);

struct finding *comparison_add(struct comparison *comparison, struct finding finding);
