#include "util/strlist.h"

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

void strlist_take(struct strlist *list, char *text)
{
    list->items = array_reserve(list->items, &list->capacity, list->count + 2, sizeof(char *));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strlist_add(struct strlist *list, const char *text)
{
    strlist_take(list, xstrdup(text));
}

void strlist_addf(struct strlist *list, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    strlist_take(list, buffer_detach(&text));
}

void strlist_addf_once(struct strlist *list, const char *format, ...)
{
    AUTO_BUFFER text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (!strlist_has(list, buffer_text(&text)))
        strlist_take(list, buffer_detach(&text));
}

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
    for (size_t i = 0; i < more->count; i++)
        strlist_add(list, more->items[i]);
}

bool strlist_has(const struct strlist *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(char *), compare_names);
}

char *strlist_join(const struct strlist *list, const char *separator)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < list->count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
    return buffer_detach(&joined);
}

void strlist_release(struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){0};
}
