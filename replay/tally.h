/* What one build answered, request by request: the proof of equal work, and latency by route. */
#pragma once

#include <stddef.h>

#include "util/error.h"
#include "util/json.h"
#include "util/strlist.h"

struct playlist;
struct tally;

struct tally *tally_new(const struct playlist *playlist);
void tally_free(struct tally *tally);
/* Appends the answers in `more`, which stays as it is. */
void tally_add(struct tally *tally, const struct tally *more);

/* Fails if most answers are 401, 404, 5xx or the like where the capture's were not, and says why.
 */
int tally_check_against_capture(const struct tally *tally, struct strlist *warnings,
                                struct error *err);

/*
 * Both sides got the same requests in the same order. Statuses that differ on over 0.5% of them are
 * an error, and fewer a warning; both name the routes. So does a warning on response sizes.
 */
int tally_check_equal_work(const struct tally *base, const struct tally *candidate,
                           struct strlist *warnings, struct error *err);

/* {"GET /items/{id}": {"requests", "median_ns", "tail_ns", "bytes"}, ...}; the caller owns it. */
json_t *tally_summarize_routes(const struct tally *tally);
