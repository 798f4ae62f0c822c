#include "replay/load/exchange.h"

#include <string.h>

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    struct arena *arena = &exchange->arena;

    if (exchange->keeps_headers)
        request_add_header(&exchange->response, arena_strdup(arena, name),
                           arena_strdup(arena, value), arena);
}

void exchange_add_body(struct exchange *exchange, const char *bytes, size_t size)
{
    if (size > 0 && exchange->received_bytes < BODY_HEAD_SIZE)
        memcpy(exchange->body_head + exchange->received_bytes, bytes,
               MIN_OF(size, BODY_HEAD_SIZE - exchange->received_bytes));
    exchange->received_bytes += size;
    if (exchange->keeps_body && exchange->response_body.length < LARGEST_BODY)
        buffer_add(&exchange->response_body, bytes, size);
}

bool exchange_has_error_body(const struct exchange *exchange)
{
    return body_reports_error(exchange->body_head,
                              MIN_OF(exchange->received_bytes, BODY_HEAD_SIZE));
}

void exchange_release(struct exchange *exchange)
{
    buffer_release(&exchange->response_body);
    arena_release(&exchange->arena);
    *exchange = (struct exchange){0};
}
