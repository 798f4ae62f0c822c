/*
 * The phases of a service's life that the rounds' windows leave out: its start, its first pass
 * through the workload, and idle time. The kernel's accounting of each is a metric, and decides.
 * Profiles are recorded only after a rise, and only name its cause.
 */
#pragma once

#include "gate/check/experiment.h"
#include "replay/idle_pair.h"

/* Before the rounds: has them keep a pair idle, if the service allows it. */
void phases_prepare(struct experiment *experiment, struct idle_pair *pair);
/* After the rounds: stops that pair, tests a rise in it on fresh ones, and profiles what rose. */
int phases_follow_up(struct experiment *experiment, struct idle_pair *pair, struct error *err);
