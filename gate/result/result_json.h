/* The one place where a result becomes JSON. docs/result.schema.json describes the document. */
#pragma once

#include "gate/result/result.h"

#define RESULT_SCHEMA 1

/* The caller owns the document. */
json_t *result_to_json(const struct result *result);
