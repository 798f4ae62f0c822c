#include "stats/decide/verdict.h"

#include <math.h>

struct verdict_reached decide_verdict(const struct decision *decisions, size_t count)
{
    struct decision gravest = {DECISION_CLEARED};

    for (size_t i = 0; i < count; i++)
        if (decisions[i].kind > gravest.kind)
            gravest = decisions[i];
    if (gravest.kind == DECISION_CLEARED)
        return (struct verdict_reached){VERDICT_PASS, NULL, NAN};
    if (gravest.kind == DECISION_REGRESSED)
        return (struct verdict_reached){VERDICT_REGRESSION, NULL, NAN};
    return (struct verdict_reached){VERDICT_INCONCLUSIVE, gravest.reason, gravest.more_data};
}
