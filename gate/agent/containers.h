/*
 * The labels and names of containers, from what `kubectl get pods -o json` or `docker inspect`
 * prints. A pod's labels go to its main container alone, so that a sidecar is no replicate of it.
 */
#pragma once

#include "util/json.h"

/*
 * Adds to the object `containers`, by container id, {"name": ..., "labels": {...}}. It keeps only
 * the labels that are `wanted`.
 */
int containers_parse(json_t *containers, const char *text, size_t size,
                     const struct strlist *wanted, struct error *err);
/* The same from the output of a shell command. */
int containers_ask(json_t *containers, const char *script, const struct strlist *wanted,
                   struct error *err);
