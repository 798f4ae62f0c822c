/*
 * Reads a function's name off JavaScript or TypeScript source, from the tokens around its start.
 * There is no parser behind it, so unusual syntax gives a vaguer name, but the same one each time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "record/source_map/source_map.h"

struct script_text;

/* Copies the text. */
struct script_text *script_text_new(const char *text);
void script_text_free(struct script_text *script);

/*
 * The name that the function at `start` is declared with or assigned to, or NULL. `start` may be at
 * its first keyword, its name or its parameters. The caller frees the result.
 */
char *function_name_declared(const struct script_text *script, struct text_position start);
/*
 * A name for a function that has none, after what holds it: "(anonymous in app.get '/orders')",
 * "(anonymous in items.map)", "(anonymous in makeHandler)". The caller frees it.
 */
char *function_name_by_holder(const struct script_text *script, struct text_position start);
