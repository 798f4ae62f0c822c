/* The server's tools. Each turns its arguments into command lines of this same program. */
#pragma once

#include "util/json.h"
#include "util/scratch.h"

/* What the user who started the server has allowed. A client can change none of it. */
struct tool_context {
    const char *project; /* absolute; no path outside it is read */
    const char *cache;   /* where checks keep their last result; NULL outside a repository */
    const char *config;  /* may be NULL */
    struct strlist store_words, history_words;
    bool may_run;
};

enum { MOST_STEPS = 3 };

/* A zeroed plan is empty. The last step gives the answer; any before it fetch baselines. */
struct tool_plan {
    struct strlist steps[MOST_STEPS];
    size_t step_count;
    bool gives_json;
    bool runs_code;
    struct scratch *scratch;
};

/* For tools/list. The caller owns it. */
json_t *tools_describe(const struct tool_context *context);
/* ERROR_NOT_FOUND for a tool that does not exist. Release the plan either way. */
int tool_plan_make(struct tool_plan *plan, const struct tool_context *context, const char *name,
                   const json_t *arguments, struct error *err);
void tool_plan_release(struct tool_plan *plan);
