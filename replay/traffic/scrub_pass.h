/* What the scrubber's walks over JSON and over other text share. */
#pragma once

#include "replay/traffic/scrub.h"

#define PLACEHOLDER "scrubbed-"
/* A JSON number stays a number. */
#define NUMBER_PLACEHOLDER "9000000"

enum { LONGEST_NAME = 100 };

/* A text on its way from `at` to `out`. `depth` counts the encodings that it lies within. */
struct pass {
    struct scrubber *scrubber;
    struct buffer *out;
    const char *at;
    const char *end;
    int depth;
    const char *start;
    const char *secret_end; /* of an XML element whose children are all secret; may be NULL */
    bool is_graphql; /* where "password: x" names a variable or a field, and holds no secret */
    char pair_name[LONGEST_NAME + 1]; /* of a secret whose "value" field is still to come */
};

void pass_copy_up_to(struct pass *pass, const char *stop);
/* Cleans a decoded value into `cleaned`, and tells whether that changed it. */
bool pass_clean_nested(const struct pass *outer, struct buffer *cleaned, const char *text,
                       size_t size);
/* Token by token, so that the layout stays. It stops before a member that is not JSON. */
void pass_clean_json(struct pass *pass);

/* The two fields of a pair such as {"name": "password", "value": "x"}. */
bool field_is_pair_name(const char *name);
bool field_is_pair_value(const char *name);
