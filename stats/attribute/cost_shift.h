/*
 * Other explanations for a function's rise than new work: the same cost was booked next door on
 * the other side, because of inlining, a cut stack or missing symbols.
 */
#pragma once

#include "stats/test/hypothesis.h"
#include "stats/test/residual.h"

/* If there is one, makes the finding moved or a suspect, gives the reason, and returns true. */
bool alibi_find(const struct test_family *family, struct residual *residual,
                struct finding *finding);
/*
 * Whether a library function only traded cost with the code around it. In a loop of inlined calls,
 * the one that a sample lands on turns on the loop's address.
 */
bool alibi_is_reshuffle(const struct test_family *family, struct residual *residual,
                        struct subject subject);
