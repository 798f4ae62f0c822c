/* A list that owns its strings. A zeroed list is ready; a filled one ends in NULL, like argv. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/macros.h"

struct strlist {
    char **items;
    size_t count;
    size_t capacity;
};

void strlist_add(struct strlist *list, const char *text);
/* Takes over `text`, which came from malloc. */
void strlist_take(struct strlist *list, char *text);
void strlist_addf(struct strlist *list, const char *format, ...) PRINTF_LIKE(2, 3);
/* For warnings: adds the text unless the list has it. */
void strlist_addf_once(struct strlist *list, const char *format, ...) PRINTF_LIKE(2, 3);
void strlist_add_all(struct strlist *list, const struct strlist *more);
bool strlist_has(const struct strlist *list, const char *text);
/* Name order, in which "round-2" comes before "round-10". */
void strlist_sort(struct strlist *list);
/* The caller frees the result. */
char *strlist_join(const struct strlist *list, const char *separator);
void strlist_release(struct strlist *list);

#define AUTO_STRLIST __attribute__((cleanup(strlist_release))) struct strlist
