/*
 * Allocations ("alloc", over the window) and live memory ("heap", at its end) of native programs,
 * by a preloaded shim. The program must be started through it, and be linked dynamically.
 */
#pragma once

#include "record/sampler/sampler.h"

extern const struct sampler shim_sampler;
