/*
 * A request as a person describes it in a list, a curl command or a collection, on its way to the
 * sink. A zeroed draft is ready.
 */
#pragma once

#include "replay/traffic/sink.h"

struct draft {
    struct request request;
    struct buffer body;
    const char *default_type; /* the Content-Type, unless a header states one */
    bool is_multipart;
    struct arena arena;
};

/* These copy their texts. */
void draft_add_header(struct draft *draft, const char *name, const char *value);
/* `credentials` is "user:password". */
void draft_add_basic_auth(struct draft *draft, const char *credentials);
void draft_add_form_part(struct draft *draft, const char *name, const char *value);
/* Ends the body. Call it once, before the request is offered. */
void draft_close(struct draft *draft);
/* The URL may lack its scheme or its host, and may hold spaces. */
int draft_offer(struct draft *draft, const char *url, struct sink *sink, struct error *err);
void draft_release(struct draft *draft);

/* Warns that a variable, as it is written in the file, is sent as it is. */
void draft_warn_about_variable(struct sink *sink, const char *text, size_t length);
