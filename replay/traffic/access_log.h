/*
 * One line of an access log. A parser gives false if the line is none; a line whose request is
 * malformed is one, and leaves the method or the target NULL. Texts go into the arena.
 */
#pragma once

#include "replay/traffic/raw_json.h"
#include "replay/traffic/request.h"

struct log_entry {
    struct request request;
    int64_t body_size; /* of the request, as the log states it; -1 if it does not */
    int depth;         /* of lines that are wrapped in others */
};

/* What the directives of a W3C extended log have said so far. A zeroed one is ready. */
struct log_columns {
    struct strlist names;
    bool is_iis;
};

/* The common and combined formats with any fields around them, Envoy's, HAProxy's and AWS's. */
bool log_parse_text(struct log_entry *entry, const char *line, size_t length, struct arena *arena);
/* An object with the field names of Caddy, nginx, Envoy and the like. */
bool log_parse_named(struct log_entry *entry, const struct raw_value *object, struct arena *arena);
/* logfmt's name=value, and LTSV's name:value between tabs. */
bool log_parse_pairs(struct log_entry *entry, const char *line, size_t length, struct arena *arena);
/* Whichever of these the line is. */
bool log_parse_line(struct log_entry *entry, const char *line, size_t length, struct arena *arena);

/* True for a line that starts with "#", which is no request. */
bool log_take_directive(struct log_columns *columns, const char *line, size_t length);
/* A line of a W3C extended log. Without directives, CloudFront's and IIS's own columns are tried.
 */
bool log_parse_columns(struct log_entry *entry, const struct log_columns *columns, const char *line,
                       size_t length, struct arena *arena);

/* Logs write "-" for what is absent. */
bool log_has_value(const char *text);
