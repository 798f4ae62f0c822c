/*
 * Answers a service's outgoing HTTP calls from a capture with responses, at once. It opens no
 * connection of its own, so no call can reach the real host.
 *
 * A call gets the answer of the recorded call that is most like it among those of its route. The
 * stub keeps no state, so both sides get the same answers. A call of another route gets 200 and
 * "{}", with which most services carry on, so that their other calls can still be counted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"
#include "util/strlist.h"

enum { STUB_MOST_CALLS = 100000, STUB_LARGEST_RECORDING = 256 << 20 };

struct stub;

/* `routes` are path patterns, as for a router. The stub listens on 127.0.0.1. */
int stub_new(struct stub **stub, const char *recording_path, const struct strlist *routes,
             struct error *err);
void stub_free(struct stub *stub);
int stub_port(const struct stub *stub);

/* The path patterns of the recorded calls. Borrowed. */
const struct strlist *stub_routes(const struct stub *stub);
/*
 * Whether such a call was recorded. The latency is the median of its route, or else of all the
 * recorded calls.
 */
bool stub_look_up(struct stub *stub, const char *method, const char *target, int64_t *latency_ns);
