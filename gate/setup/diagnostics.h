/* What `doctor` has found, as it will be printed. A zeroed diagnostics is ready. */
#pragma once

#include "gate/config/config.h"
#include "gate/git/repo.h"
#include "util/proctree.h"

enum health {
    HEALTH_OK,
    HEALTH_NOTE,    /* `check` works, and could work better */
    HEALTH_PROBLEM, /* `check` would fail, or could not name a function */
};

struct diagnostics {
    struct config *config; /* NULL if it could not be read */
    struct repo *repo;     /* NULL outside a repository */
    const char *topic;     /* of the lines that are being added */
    struct buffer report;
    size_t problem_count;
};

/* `fix` may be NULL or "". */
void diagnostics_add(struct diagnostics *diagnostics, enum health health, const char *fix,
                     const char *format, ...) PRINTF_LIKE(4, 5);
/* With the error's hint as the fix, or `fix` if it has none. */
void diagnostics_add_error(struct diagnostics *diagnostics, enum health health,
                           const struct error *cause, const char *fix);

/* Whether the sampler that `check` would pick works here. */
void diagnostics_examine_sampler(struct diagnostics *diagnostics, const struct pid_list *pids);
/* Whether the agent could use ebpf here. Never a problem, since most machines run no agent. */
void diagnostics_examine_agent(struct diagnostics *diagnostics);
/* Whether these programs and processes, or else the config's `run`, give names and lines. */
void diagnostics_examine_symbols(struct diagnostics *diagnostics, const struct strlist *programs,
                                 const struct pid_list *pids);
