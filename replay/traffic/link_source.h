/* Picks the field that a link starts from, in a response that was not the captured one. */
#pragma once

#include "replay/traffic/field.h"

/* A link that was inferred without a response starts from whichever field suits these best. */
#define LINK_FROM_NEW_ID "new-id"
#define LINK_FROM_TOKEN "token"

/* `captured` is the value that the link had in the capture. NULL if the response has none. */
const struct field *link_source_find(const struct field_list *fields, const char *from,
                                     const char *captured, int status);
