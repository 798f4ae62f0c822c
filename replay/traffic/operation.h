/* GraphQL and JSON-RPC send all their requests to one path, and name the operation in the body. */
#pragma once

#include "util/buffer.h"

/* Appends "#NAME" to a route if the body, which may be NULL, names an operation or a method. */
void operation_add_to_route(const char *body, size_t size, struct buffer *route);
