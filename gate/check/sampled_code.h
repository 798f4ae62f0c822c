/*
 * Notes which functions of the two builds' own binaries were sampled, and saves their digests as
 * gate/analysis/machine_code.h describes them.
 */
#pragma once

#include "profile/dataset.h"
#include "record/symbols/cache.h"

struct sampled_code;

/* The cache is the samplers', which holds the very files that ran. It must outlive the result. */
struct sampled_code *sampled_code_new(struct symbol_cache *symbols);
void sampled_code_free(struct sampled_code *code);

void sampled_code_add(struct sampled_code *code, enum side side, const struct profile *profile);
/* Replaces the file in a recording's folder. Writes none unless both sides have such binaries. */
int sampled_code_save(struct sampled_code *code, const char *folder, struct error *err);
