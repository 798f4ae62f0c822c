/*
 * One spelling of a function, taken apart: what stays the same across builds, machines and
 * profilers is kept, and hashes, clone suffixes, offsets, JIT tiers and running lines are dropped.
 */
#pragma once

#include "profile/dataset.h"
#include "profile/profile.h"
#include "util/arena.h"

struct parsed_name {
    const char *name;    /* "geo::norm": what every profiler can tell */
    const char *variant; /* "geo::norm(Vec const&)": the overload or instance; NULL if unknown */
    const char *file;    /* "" if unknown */
    uint32_t line;       /* where it starts; 0 if unknown */
    uint32_t column;
    enum function_kind kind;
    bool is_in_kernel;
};

/* The text lives in `arena`, or is borrowed from `function`. */
struct parsed_name name_parse(const struct profile_function *function, struct arena *arena);
/* Whether the file is in a language that an interpreter runs. */
bool is_script_path(const char *path);
/* The name as the profiler spelt it. */
struct parsed_name name_verbatim(const struct profile_function *function);
