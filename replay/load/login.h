/* One request that signs in, and the token and cookies that it yields. */
#pragma once

#include "replay/traffic/target.h"
#include "util/buffer.h"
#include "util/strlist.h"

#define LOGIN_TOKEN_PLACEHOLDER "{token}"

struct login {
    const char *method;
    const char *path;       /* NULL: there is no login */
    const char *body;       /* may be NULL */
    struct strlist headers; /* name, value, name, value... */
    /* "data.token" in a JSON reply, "header:NAME", "cookie:NAME" or "body"; NULL: cookies only */
    const char *token;
    struct strlist token_headers; /* name, value with LOGIN_TOKEN_PLACEHOLDER... */
};

struct session {
    struct strlist headers; /* name, value, name, value... */
    struct strlist cookies; /* "name=value" */
};

/*
 * Sends the login, with `common_headers` (name, value...) after its own. A refusal, or a reply with
 * nothing to use, is an error. What it yields is registered as secret.
 */
int login_run(const struct login *login, const char *url, const struct target_options *options,
              const struct strlist *common_headers, struct session *session, struct error *err);
/* Appends the session's cookies, then those of `captured` (may be NULL) that have other names. */
void session_add_cookies(const struct session *session, const char *captured, struct buffer *out);
void session_release(struct session *session);
