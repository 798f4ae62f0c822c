#include "gate/report/story.h"

#include <stdlib.h>

#include "util/secret.h"
#include "util/text.h"

#define LONGEST_TEXT_BYTES 2000

static json_t *redact_text(const char *text)
{
    AUTO_BUFFER redacted = {0};

    secret_add_redacted(&redacted, text);
    return json_from_text(buffer_text(&redacted));
}

static json_t *clean_text(const char *text)
{
    AUTO_BUFFER redacted = {0};
    AUTO_BUFFER line = {0};

    secret_add_redacted(&redacted, text);

    size_t kept = MIN_OF(redacted.length, LONGEST_TEXT_BYTES);

    while (kept > 0 && (redacted.data[kept] & 0xC0) == 0x80)
        kept--;
    text_add_printable(&line, buffer_text(&redacted), kept);
    if (kept < redacted.length)
        buffer_add_text(&line, "…");
    return json_string(buffer_text(&line));
}

static json_t *copy_with(const json_t *value, json_t *(*rewrite)(const char *text))
{
    if (json_is_string(value))
        return rewrite(json_string_value(value));

    json_t *copy = json_copy((json_t *)value);
    const char *key = NULL;
    json_t *member = NULL;
    size_t index = 0;

    json_array_foreach (value, index, member)
        json_array_set_new(copy, index, copy_with(member, rewrite));
    json_object_foreach ((json_t *)value, key, member)
        json_object_set_new(copy, key, copy_with(member, rewrite));
    return copy;
}

json_t *story_redact(const json_t *value)
{
    return copy_with(value, redact_text);
}

json_t *story_clean(const json_t *value)
{
    return copy_with(value, clean_text);
}

void story_init(struct story *story, const json_t *result)
{
    *story = (struct story){.original = result, .result = story_clean(result)};
}

void story_release(struct story *story)
{
    json_decref(story->result);
    free(story->rows);
    arena_release(&story->arena);
}

struct row *story_add(struct story *story, enum row_kind kind, const char *format, ...)
{
    struct row *row = ARRAY_PUSH(story->rows, story->row_count, story->row_capacity);
    AUTO_BUFFER phrase = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&phrase, format, arguments);
    va_end(arguments);
    *row = (struct row){
        .kind = kind,
        .rank = story->rank,
        .phrase = arena_strdup(&story->arena, buffer_text(&phrase)),
    };
    return row;
}

void story_end_fold(struct story *story)
{
    if (story->rows[story->row_count - 1].kind == ROW_FOLD)
        story->row_count--;
    else
        story_add(story, ROW_FOLD_END, "%s", "");
}
