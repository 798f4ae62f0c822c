/* Judgements as the members of a result document. Every function returns a new reference. */
#pragma once

#include "stats/test/metrics.h"
#include "util/json.h"

/* {"change", "low", "high"}, or null without a total. */
json_t *document_total(const struct comparison *comparison);
json_t *document_sides(double baseline, double candidate);
json_t *document_measure(const struct dataset *dataset, const struct comparison *comparison);
json_t *document_finding(const struct comparison_input *input, const struct comparison *comparison,
                         const struct finding *finding);
json_t *document_functions(const struct dataset *dataset, const struct comparison *comparison);
json_t *document_flame(const struct dataset *dataset, const struct comparison *comparison);
json_t *document_series(const struct metric *series, const struct metric_result *outcome);
json_t *document_series_finding(const struct metric *series, const struct metric_result *outcome);
json_t *document_accepted_route(const struct limit *route);

/* Puts findings in order of importance. Those of equal rank stay in the order they are in. */
void document_sort_findings(json_t *findings);
