#include "cli/mcp/answer.h"

#include <string.h>

#include "util/secret.h"

enum { MOST_ANSWER_BYTES = 16000, MOST_ITEMS = 100, DIGITS = 4 };

void answer_add_text(json_t *answer, const char *text)
{
    AUTO_BUFFER redacted = {0};

    secret_add_redacted(&redacted, text);
    if (redacted.length > MOST_ANSWER_BYTES) {
        buffer_set_length(&redacted, MOST_ANSWER_BYTES);
        buffer_add_text(&redacted, "\n(The rest was left out.)");
    }
    json_array_append_new(
        json_ensure_array(answer, "content"),
        json_pack("{ss so}", "type", "text", "text", json_from_text(buffer_text(&redacted))));
}

json_t *answer_from_text(const char *text, bool is_error)
{
    json_t *answer = json_pack("{sb}", "isError", is_error);

    answer_add_text(answer, text);
    return answer;
}

static void shorten(json_t *object, size_t most)
{
    static const char *const plotted[] = {"series", "fitted", "points"};
    json_auto_t *omitted = json_object();
    const char *key = NULL;
    json_t *member = NULL;

    for (size_t i = 0; i < ARRAY_LEN(plotted); i++)
        if (json_is_array(json_object_get(object, plotted[i])))
            json_object_del(object, plotted[i]);
    json_object_foreach (object, key, member) {
        size_t count = json_array_size(member);

        if (count > most)
            json_put_number(omitted, key, (double)(count - most));
        while (count > most)
            json_array_remove(member, --count);
        for (size_t i = 0; i < count; i++)
            shorten(json_array_get(member, i), most);
    }
    if (json_object_size(omitted))
        json_object_set(object, "omitted", omitted);
}

json_t *answer_from_json(const char *text)
{
    json_auto_t *whole = json_loads(text, 0, NULL);

    for (size_t most = MOST_ITEMS; json_is_object(whole) && most > 0; most = most * 2 / 3) {
        json_auto_t *copy = json_deep_copy(whole);

        shorten(copy, most);

        AUTO_FREE char *shortened = json_dumps(copy, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));

        if (strlen(shortened) <= MOST_ANSWER_BYTES) {
            json_t *answer = answer_from_text(shortened, false);

            json_object_set_new(answer, "structuredContent", json_loads(shortened, 0, NULL));
            return answer;
        }
    }
    return answer_from_text(text, false);
}
