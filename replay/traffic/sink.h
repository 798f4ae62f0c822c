/*
 * Where every reader delivers. Requests are checked here, once, and then go to the sink in the
 * order of the file; what cannot be replayed is counted by reason.
 */
#pragma once

#include "replay/traffic/request.h"
#include "util/error.h"
#include "util/strlist.h"

enum skip_reason {
    SKIP_NOT_HTTP,
    SKIP_UPGRADE,
    SKIP_NO_PATH,
    SKIP_MALFORMED,
    SKIP_NOT_A_REQUEST,
    SKIP_CORRUPT,
    SKIP_CUT_OFF,
    SKIP_REASON_COUNT,
};

struct sink {
    /* The request is borrowed for the call, has no Host or pseudo-header, and is safe to send. */
    int (*take)(void *context, const struct request *request, struct error *err);
    void *context;
    bool keeps_responses; /* else only their statuses are read */
    size_t taken;
    size_t skipped[SKIP_REASON_COUNT];
    int64_t last_time_ns;
    struct strlist warnings;
};

/* The target may be a whole URL. A NULL method or target is a malformed request. */
int sink_offer(struct sink *sink, struct request *request, struct arena *arena, struct error *err);
/* Returns 0, since the reader goes on. */
int sink_skip(struct sink *sink, enum skip_reason reason);
size_t sink_skipped(const struct sink *sink);
void sink_release(struct sink *sink);

const char *skip_reason_name(enum skip_reason reason);
