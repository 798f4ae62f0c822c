#include "gate/config/option_words.h"

#include "util/text.h"

static void add_flag(struct strlist *words, const struct option *row, const char *value)
{
    strlist_addf(words, "--%s", row->name);
    if (value)
        strlist_add(words, value);
}

void option_to_words(const struct option *row, const void *values, struct strlist *words)
{
    const void *field = (const char *)values + row->offset;
    const struct strlist *list = field;

    if (row->type == OPTION_GROUP)
        options_to_words(row->children, field, words);
    if (row->type == OPTION_CHOICE)
        add_flag(words, row, row->choices[*(const int *)field]);
    if (row->type == OPTION_FLAG && *(const bool *)field)
        add_flag(words, row, NULL);
    if (row->type == OPTION_TEXT && *(const char *const *)field)
        add_flag(words, row, *(const char *const *)field);
    for (size_t i = 0; row->type == OPTION_LIST && i < list->count; i++)
        add_flag(words, row, list->items[i]);
    for (size_t i = 0; row->type == OPTION_MAP && i < list->count; i += 2) {
        AUTO_FREE char *pair = xasprintf("%s=%s", list->items[i], list->items[i + 1]);

        add_flag(words, row, pair);
    }
}

void options_to_words(const struct option *table, const void *values, struct strlist *words)
{
    for (const struct option *row = table; row->type; row++)
        option_to_words(row, values, words);
}

const char *words_to_command(const char *start, const struct strlist *words, struct arena *arena)
{
    AUTO_BUFFER command = {0};

    buffer_add_text(&command, start);
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_char(&command, ' ');
        text_add_shell_word(&command, words->items[i]);
    }
    return arena_strdup(arena, buffer_text(&command));
}
