/*
 * Brings the profiles of any number of services to one store. What the store does not take goes to
 * a spool, if there is one, and follows later.
 */
#pragma once

#include "gate/baseline/spool.h"
#include "gate/baseline/store.h"

struct delivery_counts {
    size_t spooled;
    size_t resent;  /* from the spool to the store */
    size_t dropped; /* from the spool, for want of room or as damaged */
};

/* Set the first two in a zeroed one. The caller may empty the counts and the warnings. */
struct delivery {
    const struct store_place *place; /* but for its service */
    struct spool *spool;             /* may be NULL; released with the delivery */
    struct delivery_counts counts;
    struct strlist warnings;
    struct error failure; /* the store's last */

    /* Until the next resending, these are not tried again: each attempt may take minutes. */
    bool is_store_down;
    struct strlist refused_services;
};

/* Tells whether they were stored, and not spooled. Fails if they are lost. */
int delivery_put(struct delivery *delivery, const char *service, const struct commit_id *commit,
                 const struct profile_list *profiles, bool *is_stored, struct error *err);
/* After a window's puts: stores what waits in the spool, newest first, for a few seconds. */
void delivery_resend(struct delivery *delivery);
void delivery_release(struct delivery *delivery);
