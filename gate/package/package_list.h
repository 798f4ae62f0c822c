/* The packages that one file names, each with its versions. A zeroed list is empty. */
#pragma once

#include "util/intern.h"
#include "util/strlist.h"

struct package_list {
    struct intern_table names;
    struct strlist *versions; /* numbered like the names */
    size_t capacity;
};

/* Does nothing if either is NULL or empty. */
void package_list_add(struct package_list *list, const char *name, const char *version);
/* NULL if the list has no such package. Borrowed. */
const struct strlist *package_list_find(const struct package_list *list, const char *name);
void package_list_release(struct package_list *list);

#define AUTO_PACKAGE_LIST __attribute__((cleanup(package_list_release))) struct package_list
