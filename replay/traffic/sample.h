/*
 * Collects a stream of requests and gives them back in time order, ties in the order of arrival.
 * Given a limit, it keeps that many, spread over the whole stream, each route in its true share.
 * A session (linker.h) is kept or left out whole. One that would fill over half of the sample is
 * cut between its chains, and such a chain at its end, so that no request loses its sources.
 * The same input gives the same sample. Requests wait in an unnamed temporary file, so memory
 * grows only with the number kept, and with those that may be part of a session.
 */
#pragma once

#include "replay/traffic/request.h"
#include "util/error.h"
#include "util/strlist.h"

struct sample;

/* A `limit` of 0 keeps all. Borrows the route patterns. */
int sample_new(struct sample **sample, size_t limit, const struct strlist *route_patterns,
               struct error *err);
void sample_free(struct sample *sample);

int sample_add(struct sample *sample, const struct request *request, struct error *err);
/* Ends the adding, and keeps fewer still if they would fill more than `most_bytes` (0: any). */
size_t sample_close(struct sample *sample, size_t most_bytes);
/* Once closed. The request is borrowed until the next call. */
int sample_get(struct sample *sample, size_t index, struct request *request, struct error *err);
