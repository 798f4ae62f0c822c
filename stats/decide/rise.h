/* A significant change, as the tests of the exemptions take it. A fall is a rise seen backwards. */
#pragma once

#include "stats/test/hypothesis.h"
#include "stats/test/residual.h"

struct rise {
    const struct model *model;
    const struct test_family *family;
    struct residual *residual;
    struct subject subject;
    struct shift shift;
};

/* How well the data support an explanation. */
enum support { UNSUPPORTED, PLAUSIBLE, PROVEN };

struct rise rise_of(const struct test_family *family, struct residual *residual,
                    struct subject subject);
double rise_size(const struct rise *rise);
/* As a part of the service's cost. */
double rise_share(const struct rise *rise);
/* The subject's node where it rose most, or 0. Slices the residual. */
uint32_t rise_main_node(const struct rise *rise);
/* Whether it is so much of the service that the total speaks for it. */
bool rise_stands_for_service(const struct rise *rise);
/* Whether the total of the samples in the residual rose too, as a test of its own. */
bool rise_is_confirmed_by_total(const struct rise *rise);
