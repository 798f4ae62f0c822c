/* One CI run, as its environment describes it, in the same terms for every forge. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/arena.h"
#include "util/error.h"

/* How the base follows from the commit that CI checked out. */
enum base_rule {
    BASE_FORK_POINT,   /* where it left `target` */
    BASE_IS_TARGET,    /* the event names the base itself */
    BASE_FIRST_PARENT, /* it was made for this run, on top of the base */
    BASE_IF_MERGED,    /* the first parent of a test merge, else the fork point */
    BASE_PRIVILEGED,   /* it is the default branch, not the change */
};

/* Texts are NULL, and numbers 0, where the environment does not tell. */
struct ci_run {
    const struct forge *forge;
    const char *event;
    int64_t id; /* a later run has a higher one, and a rerun keeps its own */

    const char *repository; /* "owner/name" */
    const char *api_url;
    const char *project_url; /* in the API: the repository that holds the pull request */
    const char *status_url;  /* in the API: where this run's commit status goes */
    const char *files_url;   /* a page, once "/COMMIT/PATH" is added */
    const char *run_url;

    int64_t pull_request;
    const char *head;            /* the last commit of the change */
    const char *head_repository; /* "owner/name" */
    const char *head_branch;

    const char *checked_out;
    enum base_rule base_rule;
    const char *target; /* a commit that the change is to follow */
    const char *target_branch;

    struct arena arena;
};

/* ERROR_NOT_FOUND outside CI. Release the run in either case. */
int ci_run_detect(struct ci_run *run, struct error *err);
void ci_run_release(struct ci_run *run);

#define AUTO_CI_RUN __attribute__((cleanup(ci_run_release))) struct ci_run

/* For the forges' readers. NULL if the variable is unset or empty. */
const char *ci_variable(const char *name);
/* The same, without slashes at its end. */
const char *ci_url_variable(struct ci_run *run, const char *name);
/* The number that the text starts with; 0 for none, and for NULL. */
int64_t ci_parse_number(const char *text);
/* A copy of a commit id. NULL for other text, and for the zeros that stand for no commit. */
const char *ci_keep_commit(struct ci_run *run, const char *text);
