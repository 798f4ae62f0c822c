#include "util/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"
#include "util/units.h"

static void *field_of(const struct option *row, void *values)
{
    return (char *)values + row->offset;
}

void options_init(const struct option *table, void *values)
{
    struct error err;

    for (const struct option *row = table; row->type; row++) {
        if (row->children && row->type != OPTION_SECTIONS)
            options_init(row->children, field_of(row, values));
        else if (row->fallback && option_store(row, field_of(row, values), row->fallback, &err) < 0)
            abort(); /* A default that does not parse is our own bug. */
    }
}

void *option_add_section(const struct option *row, struct section_list *list, const char *name)
{
    list->items = xreallocarray(list->items, list->count + 1, row->item_size);

    void *item = memset((char *)list->items + list->count++ * row->item_size, 0, row->item_size);

    *(const char **)item = name;
    options_init(row->children, item);
    return item;
}

static void release_sections(const struct option *row, struct section_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        options_release(row->children, (char *)list->items + i * row->item_size);
    free(list->items);
    *list = (struct section_list){0};
}

void options_release(const struct option *table, void *values)
{
    for (const struct option *row = table; row->type; row++) {
        if (row->type == OPTION_SECTIONS)
            release_sections(row, field_of(row, values));
        else if (row->children)
            options_release(row->children, field_of(row, values));
        else if (row->type == OPTION_LIST || row->type == OPTION_MAP)
            strlist_release(field_of(row, values));
    }
}

static const struct option *find_row(const struct option *table, void *values, const char *name,
                                     char letter, void **field)
{
    for (const struct option *row = table; row->type; row++) {
        if (row->type == OPTION_GROUP) {
            const struct option *found =
                find_row(row->children, field_of(row, values), name, letter, field);

            if (found)
                return found;
        } else if (name ? strcmp(row->name, name) == 0 : row->letter == letter) {
            *field = field_of(row, values);
            return row;
        }
    }
    return NULL;
}

const struct option *options_find(const struct option *table, void *values, const char *name,
                                  void **field)
{
    return find_row(table, values, name, 0, field);
}

const char *options_nearest(const struct option *table, const char *name)
{
    const char *nearest = NULL;

    for (const struct option *row = table; row->type; row++) {
        const char *known =
            row->type == OPTION_GROUP ? options_nearest(row->children, name) : row->name;

        if (known && (!nearest || text_distance(known, name) < text_distance(nearest, name)))
            nearest = known;
    }
    return nearest;
}

static int parse_choice(const char *const *choices, const char *text, int *index, struct error *err)
{
    AUTO_BUFFER known = {0};

    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            *index = i;
            return 0;
        }
        buffer_printf(&known, "%s%s", i ? ", " : "", choices[i]);
    }
    return error_set(err, "'%s' is not one of %s", text, buffer_text(&known));
}

static int parse_flag(const char *text, bool *flag, struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (strcasecmp(words[i], text) == 0) {
            *flag = i % 2;
            return 0;
        }
    }
    return error_set(err, "'%s' is neither true nor false", text);
}

int option_store_pair(const struct option *row, void *field, const char *name, const char *text,
                      struct error *err)
{
    if (row->check && row->check(text, err) < 0)
        return -1;
    strlist_add(field, name);
    strlist_add(field, text);
    return 0;
}

static int store_assignment(const struct option *row, void *field, const char *text,
                            struct error *err)
{
    const char *equals = strchr(text, '=');

    if (!equals || equals == text)
        return error_set(err, "'%s' is not of the form NAME=VALUE", text);

    AUTO_FREE char *name = xstrndup(text, (size_t)(equals - text));

    return option_store_pair(row, field, name, equals + 1, err);
}

int option_store(const struct option *row, void *field, const char *text, struct error *err)
{
    int choice = 0;

    if (row->type == OPTION_MAP)
        return store_assignment(row, field, text, err);
    if (row->choices && parse_choice(row->choices, text, &choice, err) < 0)
        return -1;
    if (row->check && row->check(text, err) < 0)
        return -1;
    switch (row->type) {
    case OPTION_FLAG:
        return parse_flag(text, field, err);
    case OPTION_TEXT:
        *(const char **)field = text;
        return 0;
    case OPTION_LIST:
        strlist_add(field, text);
        return 0;
    case OPTION_COUNT:
        return units_parse_count(text, field, err);
    case OPTION_NUMBER:
        return units_parse_number(text, field, err);
    case OPTION_DURATION:
        return units_parse_duration(text, field, err);
    case OPTION_SIZE:
        return units_parse_size(text, field, err);
    case OPTION_PERCENT:
        return units_parse_percent(text, field, err);
    case OPTION_CHOICE:
        *(int *)field = choice;
        return 0;
    default:
        return error_set(err, "it takes keys of its own, not a value");
    }
}

/* Reads the flag at `*at`, and steps past its value if that is a word of its own. */
static int parse_one_flag(const struct option *table, void *values, char *const **at,
                          struct error *err)
{
    const char *word = **at;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *value = word[length] ? word + length + is_long : NULL;
    AUTO_FREE char *flag = xstrndup(word, length);
    void *field = NULL;
    const struct option *row = find_row(table, values, is_long ? flag + 2 : NULL, word[1], &field);

    if (!row) {
        const char *nearest = is_long ? options_nearest(table, flag + 2) : NULL;

        error_set(err, "unknown option '%s'", flag);
        if (nearest && text_distance(nearest, flag + 2) <= 3)
            return error_hint(err, "did you mean '--%s'?", nearest);
        return error_hint(err, "--help lists the options");
    }
    if (!value && row->type == OPTION_FLAG)
        value = "true";
    if (!value && !(*at)[1])
        return error_set(err, "option '%s' needs a value", flag);
    if (option_store(row, field, value ? value : *++*at, err) < 0)
        return error_wrap(err, "option '%s'", flag);
    return 0;
}

int options_parse(const struct option *table, void *values, char *const *arguments,
                  struct operands *operands, struct error *err)
{
    for (char *const *at = arguments; *at; at++) {
        if (strcmp(*at, "--") == 0) {
            while (*++at)
                strlist_add(&operands->command, *at);
            break;
        }
        if (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0)
            operands->wants_help = true;
        else if ((*at)[0] != '-' || (*at)[1] == '\0')
            strlist_add(&operands->words, *at);
        else if (parse_one_flag(table, values, &at, err) < 0)
            return -1;
    }
    return 0;
}

void operands_release(struct operands *operands)
{
    strlist_release(&operands->words);
    strlist_release(&operands->command);
}
