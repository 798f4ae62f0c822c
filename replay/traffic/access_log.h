/*
 * One line of an access log. A parser gives false if the line is none; a line whose request is
 * malformed is one, and leaves the method or the target NULL. Texts go into the arena.
 */
#pragma once

#include "replay/traffic/request.h"

struct log_entry {
    struct request request;
    int64_t body_size; /* of the request, as the log states it; -1 if it does not */
};

/* The common and combined formats with any fields around them, Envoy's, and AWS load balancers'. */
bool log_parse_text(struct log_entry *entry, const char *line, size_t length, struct arena *arena);
/* An object with the field names of Caddy, nginx, Envoy and the like. */
bool log_parse_json(struct log_entry *entry, const char *line, size_t length, struct arena *arena);
/* Whichever of the two the line is. */
bool log_parse_line(struct log_entry *entry, const char *line, size_t length, struct arena *arena);
/* Logs write "-" for what is absent. */
bool log_has_value(const char *text);
