/* The config's values for fields that scrubbing took out, such as a login's name and password. */
#pragma once

#include "replay/load/login.h"
#include "replay/traffic/field.h"

/* Set `pairs` and `login`, and zero the rest. */
struct field_values {
    /* Name, value... "{1..200}" in a value gives each distinct captured value the next number. */
    const struct strlist *pairs;
    const struct login *login; /* its body stands in for that of a captured, scrubbed login */
    char *unfilled;            /* the first scrubbed field of a login that got no value; or NULL */

    struct intern_table *captured; /* by pair */
    struct field_list fields;
    struct arena arena;
};

/* Points the request at copies with the values in them, which stay valid until the next call. */
void field_values_apply(struct field_values *values, struct request *request);
void field_values_release(struct field_values *values);
