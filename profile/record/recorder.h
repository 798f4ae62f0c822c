/*
 * Records with the sampler that fits, in the steps of profile/record/sampler.h. CPU profiles have
 * the types samples/count and cpu/nanoseconds. Where pids are known their total is the kernel's
 * own accounting, and what no sample explains is PROFILE_KERNEL_FRAME.
 */
#pragma once

#include "profile/record/sampler.h"

struct recorder;

/* Every sampler; ends in NULL. */
extern const struct sampler *const samplers[];

struct symbol_cache *symbol_cache_new(void);
void symbol_cache_free(struct symbol_cache *cache);

/* Adds to `environment` what the service needs; NULL for a process that is already running. */
int recorder_new(struct recorder **recorder, const struct record_settings *settings,
                 struct strlist *environment, struct error *err);
const struct sampler *recorder_sampler(const struct recorder *recorder);
int recorder_begin(struct recorder *recorder, const struct record_target *target,
                   struct error *err);
int recorder_end(struct recorder *recorder, struct error *err);
/* Hands over a profile for each window, or one for all. Their warnings name any fallback or loss.
 */
int recorder_finish(struct recorder *recorder, struct profile_list *windows, struct error *err);
void recorder_free(struct recorder *recorder);
