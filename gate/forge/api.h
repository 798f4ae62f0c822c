/*
 * A forge's REST API, in JSON. Calls wait out rate limits and repeat what is safe to repeat. Once
 * the forge has been given up on, later calls fail at once. 401 and 403 are ERROR_DENIED, 404 is
 * ERROR_NOT_FOUND, and 5xx is ERROR_UNREACHABLE.
 */
#pragma once

#include "gate/forge/ci.h"
#include "util/json.h"

struct api {
    struct ci_run *run;
    struct strlist headers;
    int64_t patience_ns; /* what is left for waiting on rate limits */
    bool is_given_up;
    bool has_asked_user;
    int64_t user_id; /* the token's; 0 if it is not known */
};

/* Fails without an API URL or a token. Borrows the run. Release the API in either case. */
int api_init(struct api *api, struct ci_run *run, int64_t patience_ns, struct error *err);
void api_release(struct api *api);

#define AUTO_API __attribute__((cleanup(api_release))) struct api

/* The project's URL and `path`, with the pull request's number for '#'. The run owns it. */
const char *api_url(struct api *api, const char *path);
/* `body` and `reply` may be NULL. The caller owns `*reply`. */
int api_call(struct api *api, const char *method, const char *url, const json_t *body,
             json_t **reply, struct error *err);
/* Appends the items of all pages of a list. `path` is as for api_url(). */
int api_list(struct api *api, const char *path, json_t *items, struct error *err);

/* Finds out whose token it is, if the token may ask. */
int api_identify(struct api *api, struct error *err);
/* The id of the user who wrote a comment. */
int64_t api_author_id(const struct api *api, const json_t *comment);
/* Whether this token wrote the comment. Anyone can paste a marker. Follows api_identify(). */
bool api_is_own(const struct api *api, const json_t *comment);
