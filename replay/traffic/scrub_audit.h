/* Finds what still looks secret or personal in scrubbed requests. It keeps no value. */
#pragma once

#include "replay/traffic/field.h"
#include "util/intern.h"

/* A zeroed audit is ready. */
struct scrub_audit {
    struct intern_table places;
    size_t *counts; /* by place */
    size_t capacity;
    struct field_list fields;
};

void scrub_audit_add(struct scrub_audit *audit, const struct request *request);
/* Appends a line for each of the commonest places, with its count and the flag that would help. */
void scrub_audit_describe(const struct scrub_audit *audit, struct strlist *lines);
void scrub_audit_release(struct scrub_audit *audit);
