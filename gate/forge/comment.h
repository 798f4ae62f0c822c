/*
 * The one comment that a service has on a pull request. Its last line is a hidden marker, which
 * names the service and the run that wrote it.
 */
#pragma once

#include "gate/forge/api.h"

/* What a comment's body must leave free of the forge's limit. */
enum { COMMENT_MARKER_ROOM = 1024 };

struct comment {
    const char *service;
    const char *markdown;
    int64_t started; /* Unix seconds; orders the attempts of one run */
    bool only_update;
};

enum comment_outcome {
    COMMENT_LEFT_OUT,
    COMMENT_CREATED,
    COMMENT_UPDATED,
    COMMENT_OUTDATED,  /* a newer run has reported on another commit */
    COMMENT_OVERRULED, /* a newer run has reported on this same commit */
};

int comment_publish(struct api *api, const struct comment *comment, enum comment_outcome *outcome,
                    struct error *err);

/* Appends Markdown in which no line starts with a slash, which GitLab would run as a command. */
void comment_add_text(struct buffer *out, const char *markdown);
/* The part of a comment's body from its last line on. Borrowed; "" if it has no body. */
const char *comment_last_line(const json_t *comment);
