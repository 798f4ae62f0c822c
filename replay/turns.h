/* Gives the builds the same requests in short turns, so that drift falls on both alike. */
#pragma once

#include "replay/pinning.h"

struct turns {
    struct instance *instances;
    size_t count;
    size_t turn_requests;
    size_t position; /* in the workload, counted on past its end */
    size_t batches_played;
    struct pinning pinning; /* found by the warm-up, and in force while turns are played */
};

/*
 * Plays `requests` to each instance, or for `duration_ns` if that is 0. `results` may be NULL;
 * else each gets the responses and their number.
 */
int turns_play(struct turns *turns, size_t requests, int64_t duration_ns,
               struct round_result *const *results, struct error *err);
/* Fails if an instance's sampled processes neither hold its port nor work harder under load. */
int turns_check_sampled_processes(struct turns *turns, struct error *err);
