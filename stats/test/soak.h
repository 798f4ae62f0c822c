/* What one long-lived process held, which tells a leak from a cache that was still filling. */
#pragma once

#include "stats/align/model.h"
#include "stats/test/leak_trend.h"

/* Fails unless it has TREND_LOOKS snapshots of the candidate, and as many or none of the base. */
int soak_check(const struct dataset *soak, struct error *err);
/* For a model whose input has a soak. `rise` is the growth for each request in short lives. */
enum trend soak_trend(const struct model *model, struct subject subject, double rise);
double soak_requests(const struct dataset *soak);
