/* Takes the windows that `baseline collect` records: stores them, and reports on each round. */
#pragma once

#include "cli/baseline/session.h"
#include "gate/agent/agent.h"
#include "gate/baseline/delivery.h"

/* What one instance gave in a window. */
struct collected {
    const char *instance;
    const char *service;
    struct commit_id commit; /* if there is a profile */
    struct fleet_window *result;
};

struct service_tally {
    char *name;
    struct strlist commits;
    size_t stored;
    size_t missed;
    size_t spooled;
};

/* Set the session and the delivery in a zeroed one. */
struct collection {
    struct store_session *session;
    struct delivery delivery;

    /* A profile's warnings hold for every window of it, and so come only once in a while. */
    bool warns_by_service; /* and not by instance, of which an agent has hundreds */
    struct strlist advised;
    int64_t advised_since_ns;

    /* Of this round. */
    struct service_tally *services;
    size_t service_count, service_capacity;
    struct agent_losses losses;
    size_t without_commit;  /* cgroups, in the last window */
    struct strlist told;    /* warnings, which come only once */
    struct error last_miss; /* if any was missed */
};

/* Prints its warnings, and adds its losses to the round's. */
void collection_note_window(struct collection *collection, const struct agent_window *window);
/* Stores each profile that has samples, and takes it. Any other is a miss, and a warning. */
int collection_store(struct collection *collection, struct collected *items, size_t count,
                     struct error *err);
/* Prints the round's report. Fails if `status` is -1, or unless profiles reached the store. */
int collection_end_round(struct collection *collection, enum output_format format, int status,
                         struct error *err);
void collection_release(struct collection *collection);
