/*
 * One tool call, whose steps run as children of the server. Unlike other children they keep the
 * environment's secrets, since they are this program and need them for the store.
 */
#pragma once

#include <sys/types.h>

#include "cli/mcp/tools.h"

enum { CALL_STREAMS = 2 };

/* A zeroed call is not in use. */
struct call {
    json_t *id;
    json_t *progress_token; /* may be NULL */
    bool is_stateless;      /* it came with the per-request metadata of 2026-07-28 */
    bool is_cancelled;
    struct tool_plan plan;
    size_t step;
    pid_t pid;
    int streams[CALL_STREAMS]; /* the child's stdout and stderr; -1 once at their end */
    struct buffer output[CALL_STREAMS];
    struct buffer sources;                 /* which baselines the earlier steps fetched */
    size_t reported_bytes, reported_lines; /* of stderr */
};

/* Starts the step that is next. */
int call_start(struct call *call, struct error *err);
/* Takes what a readable stream has. */
void call_read(struct call *call, size_t stream);
/* The next whole line of the child's progress, or NULL. The caller frees it. */
char *call_next_progress(struct call *call);
/* The tool's result once the last step has ended, which the caller owns; until then NULL. */
json_t *call_advance(struct call *call);
/* Asks the child for an orderly stop. */
void call_cancel(struct call *call);
void call_release(struct call *call);
