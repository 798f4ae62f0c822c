/*
 * Records with the sampler that fits, in the steps of record/sampler/sampler.h. CPU profiles have
 * the types samples/count and cpu/nanoseconds. Where pids are known their total is the kernel's
 * own accounting, and what no sample explains is PROFILE_KERNEL_FRAME.
 */
#pragma once

#include "record/sampler/sampler.h"
#include "record/symbols/cache.h"

/* Low enough for production, and out of step with timers that tick 100 times a second. */
#define RECORDER_USUAL_RATE_HZ 99

struct recorder;

/* Fails for an unknown name, and lists the known ones. Fits `struct option`'s check. */
int recorder_check_sampler_name(const char *name, struct error *err);

/*
 * Unless the settings name a sampler, takes the runtime's own, or else the first native one that
 * works here. A rate of 0 is RECORDER_USUAL_RATE_HZ, and one too high for the sampler is lowered.
 * Adds to `environment` what the service needs; NULL for a process that is already running.
 */
int recorder_new(struct recorder **recorder, const struct record_settings *settings,
                 struct strlist *environment, struct error *err);
const struct sampler *recorder_sampler(const struct recorder *recorder);
/* Adds the words, if any, that must stand before the command that is to be recorded. */
void recorder_prefix_command(const struct recorder *recorder, struct strlist *argv);
int recorder_begin(struct recorder *recorder, const struct record_target *target,
                   struct error *err);
int recorder_end(struct recorder *recorder, struct error *err);
/* Early in a warm-up: an empty window that is not kept, if the sampler's first upsets a JIT. */
int recorder_prime(struct recorder *recorder, const struct record_target *target,
                   struct error *err);
/* Hands over a profile for each window. Their warnings name any fallback or loss. */
int recorder_finish(struct recorder *recorder, struct profile_list *windows, struct error *err);
void recorder_free(struct recorder *recorder);
