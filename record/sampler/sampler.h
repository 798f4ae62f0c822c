/*
 * What every source of live profiles offers. One session serves one start of one service:
 *
 *     open -> [the service starts] -> (begin -> end)... -> [the service stops] -> close
 *
 * A process that is already running skips the bracketed steps, and gets no `environment`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"
#include "util/error.h"
#include "util/proctree.h"
#include "util/strlist.h"

/* Symbols and unwind rules by build id, kept from one session to the next. */
struct symbol_cache;
struct process;
struct runtime;

struct record_settings {
    const char *sampler;           /* a name in the table; NULL picks one */
    const char *type;              /* "cpu", "alloc", "heap", "waiting", or a type of Go's */
    int64_t rate_hz;               /* a wish; the profile's period has what was granted */
    const char *scratch;           /* an empty folder for this session alone */
    const char *pprof_path;        /* of Go's endpoints; NULL: /debug/pprof */
    const char *command;           /* for the "command" sampler */
    struct symbol_cache *symbols;  /* may be NULL */
    const struct runtime *runtime; /* guides the pick; NULL counts as native code */
    bool is_whole_run;             /* the one window lasts from the start of a command to its end */
    bool is_replay;                /* the service serves no real users */
};

struct record_target {
    const struct pid_list *pids; /* the whole process tree as it is now; may be NULL with a URL */
    const char *url;             /* NULL if unknown */
    int64_t expected_ns;         /* how long the window will be, for profilers that must be told */
    /* If we started the process tree: then members that end still count in the total. May be NULL.
     */
    struct process *launched;
    bool ends_at_rest; /* all requests are answered before the window ends */
};

struct sampler {
    const char *name;
    const char *summary;
    const char *const *types; /* that it can record; ends in NULL */
    int64_t highest_rate_hz;  /* above which it distorts or cannot go */
    bool is_native;           /* serves any machine code, and can begin before the program's exec */
    /* Its samples are true CPU time, so what they leave is the kernel's. Others are only shares. */
    bool measures_cpu_time;
    /* Its first window runs code in the service that makes the JIT discard some of its work. */
    bool upsets_jit;
    /* Names of threads whose time is no cost of serving: a JIT's, the profiler's. May be NULL. */
    const char *const *uncounted_threads;
    /* Whether it can work on this machine; the hint says what would mend it. May be NULL. */
    int (*probe)(struct error *err);
    /* Adds what the service's environment needs, unless `environment` is NULL. */
    int (*open)(void **session, const struct record_settings *settings, struct strlist *environment,
                struct error *err);
    /* Adds the words that must stand before the service's command. May be NULL. */
    void (*prefix_command)(void *session, struct strlist *argv);
    /* Returns once sampling runs. It must go on while the caller is busy elsewhere. */
    int (*begin)(void *session, const struct record_target *target, struct error *err);
    /* Adds the window's one profile. */
    int (*end)(void *session, struct profile_list *windows, struct error *err);
    void (*close)(void *session);
};
