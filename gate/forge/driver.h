/* All that differs between forges. A new forge is one of these, and a row in ci.c. */
#pragma once

#include "gate/forge/api.h"

enum commit_state {
    STATE_SUCCESS,
    STATE_FAILURE,
    STATE_ERROR,
};

struct commit_status {
    enum commit_state state;
    const char *name;
    const char *description;
};

/* A remark on one line of the candidate. */
struct line_note {
    const char *path;
    int64_t line;
    const char *body;   /* Markdown */
    const char *marker; /* must come back in a `body` of the list at `line_notes_path` */
};

struct forge {
    const char *name; /* as results have it */
    const char *title;
    const char *const *token_variables; /* in order of preference; ends in NULL */
    const char *token_header;           /* up to the token */
    const char *const *headers;         /* ends in NULL */
    const char *permission_hint;
    size_t comment_size_limit;
    bool shows_log_annotations;

    /* Paths follow the project's URL. In them, '#' is the pull request's number. */
    const char *comments_path;
    const char *comment_path; /* once a comment's id is added */
    const char *line_notes_path;
    const char *list_query; /* for long pages, oldest first */
    const char *edit_method;
    const char *author_key; /* a comment's member that holds its user */

    bool (*is_present)(void);
    int (*read_run)(struct ci_run *run, struct error *err);
    /* Whether a token that may not ask who it is could have written as this user. May be NULL. */
    bool (*is_job_user)(const json_t *user);
    /* For events that name no pull request: appends those that may match. May be NULL. */
    int (*list_pull_requests)(struct api *api, json_t *pulls, struct error *err);
    int (*set_status)(struct api *api, const struct commit_status *status, struct error *err);
    int (*add_line_note)(struct api *api, const struct line_note *note, struct error *err);
};

extern const struct forge gitea_forge;
extern const struct forge github_forge;
extern const struct forge gitlab_forge;
