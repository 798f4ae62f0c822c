#include "replay/traffic/operation.h"

#include <string.h>

#include "util/json.h"
#include "util/text.h"

#define BLANKS " \t\r\n"
#define GRAPHQL_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { LONGEST_NAME = 80 };

/* Where the operation's name starts, or else its first field's. */
static const char *name_in_query(const char *query)
{
    static const char *const keywords[] = {"query", "mutation"};
    const char *fields = strchr(query, '{');

    if (!fields || !strchr(fields, '}'))
        return NULL;
    query += strspn(query, BLANKS);
    for (size_t i = 0; i < ARRAY_LEN(keywords); i++) {
        const char *rest = text_after(query, keywords[i]);

        if (rest && strspn(rest + strspn(rest, BLANKS), GRAPHQL_NAME) > 0)
            return rest + strspn(rest, BLANKS);
    }
    return fields + 1 + strspn(fields + 1, BLANKS);
}

void operation_add_to_route(const char *body, size_t size, struct buffer *route)
{
    json_auto_t *document = body ? json_loadb(body, size, 0, NULL) : NULL;
    const char *query = json_get_text(document, "query");
    const char *name =
        json_get_text(document, json_get_text(document, "jsonrpc") ? "method" : "operationName");
    size_t length = name ? strspn(name, GRAPHQL_NAME "./-") : 0;

    if (length == 0 && query && (name = name_in_query(query)))
        length = strspn(name, GRAPHQL_NAME);
    if (length > 0)
        buffer_printf(route, "#%.*s", (int)MIN_OF(length, LONGEST_NAME), name);
}
