/*
 * A route that a trailer names is left out of the profiles, so that its cost blames no function. If
 * the trailer has a limit, the route is measured in rounds of its own.
 */
#pragma once

#include "gate/check/experiment.h"

/* Adds each such route's CPU and median latency to the manifest. */
int limited_routes_measure(struct experiment *experiment, struct error *err);
