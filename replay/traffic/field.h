/*
 * The values in a request or a response, each under the name of its place: "path:2", "query:q",
 * "header:x-csrf-token", "cookie:sid", "form:name", "json:items.0.id", "html:csrf" for an input or
 * a meta tag, and "text:orderId" for an id in any other text, after the word before it. A place
 * inside another is "header:location>path:2", and a repeated one is "query:q#2". Places hold no
 * spaces, and stay the same when values are scrubbed.
 */
#pragma once

#include "replay/traffic/request.h"

enum field_kind {
    FIELD_PATH,
    FIELD_QUERY,
    FIELD_HEADER,
    FIELD_COOKIE,
    FIELD_FORM,
    FIELD_JSON,
    FIELD_HTML,
    FIELD_TEXT,
    FIELD_KIND_COUNT,
};

enum field_encoding {
    FIELD_VERBATIM,
    FIELD_PERCENT_ENCODED,
    FIELD_JSON_STRING,
    FIELD_JSON_NUMBER,
};

struct field {
    enum field_kind kind;
    const char *place;
    const char *name;   /* in a path, the segment before */
    const char *parent; /* the name of the JSON object around it; else "" */
    const char *value;  /* decoded, and without a header's scheme */
    const char *start;  /* of its text in the message; NULL if another encoding lies around it */
    size_t size;
    enum field_encoding encoding;
};

/* A zeroed list is ready. */
struct field_list {
    struct field *items;
    size_t count;
    size_t capacity;
    struct arena arena;
};

/* Lists the first 4,096 fields, in place of what was listed. A response has a NULL target. */
void field_list_read(struct field_list *list, const struct request *message);
/* NULL if there is no such place. */
const struct field *field_list_find(const struct field_list *list, const char *place);
void field_list_release(struct field_list *list);

/* Whether a request that has this field is a login. */
bool field_is_password(const struct field *field);
/* Appends a value in the form that may stand in place of a field's text. */
void field_encode(struct buffer *out, enum field_encoding encoding, const char *value);
/* Whether the text starts with one of the kinds of place. */
bool field_place_is_valid(const char *place);
/* Whether the place is a cookie, or has the name of a credential. */
bool field_place_is_secret(const char *place);
/* Whether a value is so unlikely that two occurrences must be the same thing. */
bool value_is_distinctive(const char *value);
