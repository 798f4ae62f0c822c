/*
 * Takes credentials out of requests. Each distinct value becomes "scrubbed-N" wherever it occurs,
 * numbered in order of first sight, so that sessions stay apart and nothing can be guessed back.
 * Card numbers and the like get stand-ins of their own form, and uploaded files are blanked.
 * Everything else keeps its bytes. A zeroed scrubber is ready, and knows the usual credentials.
 */
#pragma once

#include "replay/traffic/request.h"
#include "util/intern.h"
#include "util/strlist.h"

/* Patterns for the names of headers and cookies, and of query, form, JSON and XML fields. */
struct scrub_rules {
    struct strlist chosen; /* replaced as well */
    struct strlist kept;   /* left alone, whatever they look like */
    bool replaces_emails;
    bool replaces_ip_addresses;
    bool keeps_files; /* uploads are looked into, and not blanked */
};

struct scrubber {
    struct scrub_rules rules;  /* borrowed */
    bool keeps_responses;      /* scrubbed like the requests; else only their statuses stay */
    size_t replaced_count;     /* without what was a placeholder already */
    size_t dropped_body_count; /* in an encoding that cannot be looked into */
    size_t blanked_file_count;
    size_t binary_body_count;
    struct strlist places; /* the first few names under which something was replaced */
    struct intern_table values;
    struct intern_table remembered; /* long secrets, which go wherever they turn up again */
    struct arena arena;
};

/* Points the request at clean copies, which stay valid until the next call. */
void scrubber_clean(struct scrubber *scrubber, struct request *request);
/* Shows it a request ahead of time, so that its secrets are known in earlier ones too. */
void scrubber_learn(struct scrubber *scrubber, const struct request *request);
void scrubber_release(struct scrubber *scrubber);

bool value_is_placeholder(const char *value, size_t size);
