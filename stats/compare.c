#include "stats/compare.h"

#include <math.h>
#include <stdlib.h>

#include "stats/attribute/finding.h"
#include "stats/attribute/overview.h"
#include "stats/attribute/search.h"
#include "stats/decide/decide.h"
#include "stats/test/soak.h"
#include "stats/warnings.h"

const char *const design_names[] = {"paired", "independent", "across", NULL};
const char *const verdict_names[] = {"pass", "regression", "inconclusive", NULL};
const char *const cost_measure_names[] = {"self", "inclusive", "total", NULL};
const char *const finding_kind_names[] = {"regression",  "accepted", "suspect",
                                          "improvement", "moved",    NULL};

static void attribute(struct decider *decider)
{
    search_rises(decider);
    search_falls(decider->model, decider->comparison);
    findings_add_moves(decider->comparison, decider->model);
    findings_sort(decider->comparison);
}

int compare_dataset(const struct comparison_input *input, struct comparison *comparison,
                    struct error *err)
{
    struct model model;
    struct decider decider;

    *comparison = (struct comparison){.decision.more_data = NAN};
    comparison->accept_used =
        arena_alloc(&comparison->arena, input->policy->accept_count, sizeof(bool));
    if (input->soak && soak_check(input->soak, err) < 0)
        return -1;
    if (model_init(&model, input, &comparison->warnings, err) < 0) {
        model_release(&model);
        return -1;
    }
    warnings_add(&model, &comparison->warnings);
    decide(&decider, &model, comparison);
    if (!input->is_decision_only)
        attribute(&decider);
    decider_release(&decider);
    if (input->wants_overview && !input->is_decision_only) {
        model_restore_libraries(&model);
        overview_list_functions(&model, comparison);
        overview_draw_flame(&model, comparison);
    }
    model_release(&model);
    return 0;
}

void comparison_release(struct comparison *comparison)
{
    free(comparison->findings);
    strlist_release(&comparison->suspects);
    strlist_release(&comparison->warnings);
    arena_release(&comparison->arena);
    *comparison = (struct comparison){0};
}
