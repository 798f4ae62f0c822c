/* Tells an answer that reports an error under a good status, as GraphQL and JSON-RPC do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How much of each body is looked at. */
enum { BODY_HEAD_SIZE = 512 };

/*
 * Whether these first bytes, plain or gzipped, are a JSON object with an "error" or "errors" that
 * is not empty, with "ok" or "success" false, or with the "status" "error".
 */
bool body_reports_error(const char *head, size_t size);
