#include "gate/analysis/accept.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "profile/measure_type.h"
#include "util/text.h"
#include "util/units.h"

#define BLANKS " \t\r\n"

/* Where the route at the start of `text` ends, or NULL: "/items/{id}" or "GET /items/{id}". */
static char *end_of_route(char *text)
{
    char *path = text;

    while (isupper((unsigned char)*path))
        path++;
    if (path > text && strspn(path, BLANKS) == 0)
        return NULL;
    path += strspn(path, BLANKS);
    return *path == '/' ? path + strcspn(path, BLANKS) : NULL;
}

/* Names may hold spaces, so the subject runs up to the first word that is a percentage. */
static bool split_at_limit(char *text, struct limit *allowance, struct arena *arena)
{
    for (char *gap = text + strcspn(text, BLANKS); *gap;) {
        char *word = gap + strspn(gap, BLANKS), *end = word + strcspn(word, BLANKS);
        size_t length = strcspn(word, BLANKS ":,;");
        struct error unused;

        if (units_parse_percent(arena_strndup(arena, word, length), &allowance->limit, &unused) ==
            0) {
            *gap = '\0';
            allowance->reason = text_trim(end);
            return allowance->limit >= 0;
        }
        gap = end;
    }
    return false;
}

/* People copy names out of Markdown. */
static char *without_backticks(char *name)
{
    size_t length = strlen(name);

    if (length < 3 || name[0] != '`' || name[length - 1] != '`')
        return name;
    name[length - 1] = '\0';
    return name + 1;
}

static bool parse_one(struct accepts *accepts, const char *value, struct arena *arena)
{
    char *text = text_trim(arena_strdup(arena, value));
    char *route_end = end_of_route(text);
    struct limit allowance = {0};
    bool has_limit = split_at_limit(text, &allowance, arena);

    if (!has_limit && !route_end)
        return false;
    if (route_end && *route_end) {
        *route_end = '\0';
        allowance.reason = has_limit ? allowance.reason : text_trim(route_end + 1);
    }
    if (allowance.reason && !*allowance.reason)
        allowance.reason = NULL;
    text = without_backticks(text);
    allowance.pattern = text_equal(text, "total") ? NULL : text;
    if (end_of_route(text)) {
        allowance.limit = has_limit ? fmax(allowance.limit, DBL_EPSILON) : 0;
        accepts->routes[accepts->route_count++] = allowance;
    } else if (measure_type_find(text, NULL)->is_phase) {
        accepts->phases[accepts->phase_count++] = allowance;
    } else {
        accepts->texts[accepts->count] = value;
        accepts->limits[accepts->count++] = allowance;
    }
    return true;
}

struct accepts accepts_parse(const struct strlist *values, struct arena *arena,
                             struct strlist *warnings)
{
    size_t count = values ? values->count : 0;
    struct accepts accepts = {
        .limits = arena_alloc(arena, count, sizeof(struct limit)),
        .texts = arena_alloc(arena, count, sizeof(const char *)),
        .routes = arena_alloc(arena, count, sizeof(struct limit)),
        .phases = arena_alloc(arena, count, sizeof(struct limit)),
    };

    for (size_t i = 0; i < count; i++)
        if (!parse_one(&accepts, values->items[i], arena))
            strlist_addf_once(warnings,
                              "Ignored 'Profduel-Accept: %s'. Write 'FUNCTION +25%% reason', with "
                              "'total' or a route in place of the function if need be.",
                              values->items[i]);
    return accepts;
}

void accepts_list_routes(const struct strlist *values, struct strlist *routes)
{
    AUTO_STRLIST warned_of_later = {0};
    struct arena arena = {0};
    struct accepts accepts = accepts_parse(values, &arena, &warned_of_later);

    for (size_t i = 0; i < accepts.route_count; i++)
        strlist_add(routes, accepts.routes[i].pattern);
    arena_release(&arena);
}
