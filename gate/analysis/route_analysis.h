/*
 * Puts what the comparison of one route alone found into the service's terms. The result has the
 * measures and findings of the mix already.
 */
#pragma once

#include "gate/result/result.h"

/* The base's cost for a request of the route, over that for a request of the mix. Above 0. */
double route_relative_cost(const struct dataset *route, const struct result *result);
/* Too little data on a route holds back no pass, and is listed as unmeasured. */
void route_adopt_measure(struct result_measure *measure, const char *route, struct result *result);
/*
 * `route_share` is the route's part of the service's cost. False if the finding adds nothing to the
 * result's. Takes a lesser one on the same function out of the result.
 */
bool route_adopt_finding(struct result_finding *finding, const char *route, double route_share,
                         struct result *result);
