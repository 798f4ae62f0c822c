/*
 * samply saves addresses. With --unstable-presymbolicate, version 0.13 writes their names to a
 * second file beside the profile; later versions put them into the profile itself.
 */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

#define SAMPLY_NO_NAMES_WARNING                                                                    \
    "it holds addresses only; record it with samply's --presymbolicate "                           \
    "(--unstable-presymbolicate in 0.13), or save it again from profiler.firefox.com"

/* Names the functions of a profile that has that warning, if the second file exists. */
int samply_symbols_apply(struct profile *profile, const char *profile_path, struct error *err);
