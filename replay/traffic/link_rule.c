#include "replay/traffic/link_rule.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/field.h"
#include "util/text.h"

#define PLACE_HINT                                                                                 \
    "a place is json:FIELD, header:NAME, cookie:NAME, form:NAME, query:NAME or html:NAME"

/* Places have the names of headers in lower case. */
static const char *normalize_place(char *place)
{
    for (char *at = place; text_starts_with(place, "header:") && *at && *at != '>'; at++)
        *at = (char)tolower((unsigned char)*at);
    return place;
}

static int parse_source(struct link_rule *rule, const char *source, struct arena *arena,
                        struct error *err)
{
    char *words = arena_strdup(arena, source);

    rule->source_method = strsep(&words, " ");
    rule->source_route = strsep(&words, " ");
    if (!words || !rule->source_route || *rule->source_route != '/' ||
        !http_is_token(rule->source_method) || !field_place_is_valid(words)) {
        error_set(err, "'%s' is not a method, a route and a place, such as 'POST /orders json:id'",
                  source);
        return error_hint(err, PLACE_HINT);
    }
    rule->from = normalize_place(words);
    return 0;
}

int link_rule_parse(struct link_rule *rule, const char *use, const char *source,
                    struct arena *arena, struct error *err)
{
    const char *last_slash = strrchr(use, '/');

    *rule = (struct link_rule){0};
    if (*use == '/' && last_slash[1] == '{' && text_ends_with(use, "}")) {
        size_t segment = 0;

        for (const char *at = use; *at; at++)
            segment += *at == '/';
        rule->to = arena_printf(arena, "path:%zu", segment);
        rule->to_route = arena_printf(arena, "%.*s/*", (int)(last_slash - use), use);
    } else if (field_place_is_valid(use)) {
        rule->to = normalize_place(arena_strdup(arena, use));
    } else {
        error_set(err, "the link '%s' is neither a place nor a path such as /orders/{id}", use);
        return error_hint(err, PLACE_HINT);
    }
    return parse_source(rule, source, arena, err);
}

int link_rule_check_source(const char *source, struct error *err)
{
    struct arena arena = {0};
    int status = parse_source(&(struct link_rule){0}, source, &arena, err);

    arena_release(&arena);
    return status;
}
