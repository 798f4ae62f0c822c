/*
 * Decides when two fields hold the same thing. A distinctive value is the same wherever it stands.
 * A short id, such as 17, is the same only under the same noun: "/orders/17", "order_id=17" and the
 * "id" in the response to "POST /orders" all mean order 17. Keys are hashes, and never 0.
 */
#pragma once

#include "replay/traffic/field.h"

enum { MOST_KEYS = 8 };

/* The keys under which a field of the request may have been given, the likeliest first. */
size_t value_keys_of_use(uint64_t keys[static MOST_KEYS], const struct field *field,
                         const struct request *request);
/* The key of a field of the response to `request`; 0 if no link can start at it. */
uint64_t value_key_of_source(const struct field *field, const struct request *request);
uint64_t value_key(const char *scope, const char *value);

/* Whether a name is "id", "orderId", "order_number" or the like. */
bool name_is_of_id(const char *name);
/* Whether the request may change something. A GraphQL query does not, though it is a POST. */
bool request_is_write(const struct request *request);
