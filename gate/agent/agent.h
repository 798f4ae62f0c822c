/*
 * Records all that runs in some cgroups, window after window, for months. An instance is what one
 * cgroup runs of one service at one commit. Machine code is sampled for all instances together; an
 * interpreter gets its own profiler.
 */
#pragma once

#include "gate/agent/discovery.h"
#include "gate/canary/fleet.h"

/* All of it is borrowed until the agent is freed. */
struct agent_settings {
    const struct strlist *targets;
    const struct fleet_options *fleet;
    const struct discovery_options *discovery;
    struct discovery_defaults defaults;
};

struct agent_instance {
    struct identity identity;
    struct fleet_window result; /* its profile may be taken */
};

/* What a window could not keep. */
struct agent_losses {
    uint64_t lost_samples;
    uint64_t full_maps;
    uint64_t unclear_samples; /* of processes that could belong to several builds */
};

/* It is the agent's until the next one is recorded. Idle instances are not in it. */
struct agent_window {
    struct agent_instance *instances;
    size_t count;
    size_t capacity;
    size_t without_commit; /* cgroups whose processes were left out for that reason */
    struct agent_losses losses;
    struct strlist warnings;
};

struct agent;

/* Fails for settings that can never work. */
int agent_new(struct agent **agent, const struct agent_settings *settings, struct error *err);
void agent_free(struct agent *agent);

/* ERROR_UNREACHABLE if none of the targets exists now. */
int agent_record(struct agent *agent, const char *type, struct agent_window **window,
                 struct error *err);
