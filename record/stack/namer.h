/* Turns raw stacks into the frames of one profile, and warns there of what it could not name. */
#pragma once

#include "profile/profile.h"
#include "record/stack/unwind.h"
#include "util/error.h"

struct named_stack {
    const uint32_t *frames; /* root first; valid until the next stack is named */
    size_t depth;
    bool is_cut; /* then its root is PROFILE_CUT_FRAME */
};

struct namer;

/* Both must outlive it. */
struct namer *namer_new(const struct code_map *code, struct profile *profile);
void namer_free(struct namer *namer);

/*
 * A stack that reaches main() starts there. With `in_kernel` it ends in PROFILE_KERNEL_FRAME,
 * and below that in any frames of the kernel that it has. `weight` tells how much a missing name
 * matters.
 */
struct named_stack namer_name(struct namer *namer, const struct raw_stack *stack, bool in_kernel,
                              double weight);
/* After the last stack: adds the warnings, and the build id of the program that ran most. */
void namer_finish(struct namer *namer);

/* Whether a distribution installed it as a library. */
bool module_is_system_library(const struct module *module);
/* Fails, with the way out, if the module's functions have no names and the user can mend that. */
int module_check_names(const struct module *module, struct error *err);
