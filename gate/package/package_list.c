#include "gate/package/package_list.h"

#include <stdlib.h>

void package_list_add(struct package_list *list, const char *name, const char *version)
{
    if (!name || !*name || !version || !*version)
        return;

    size_t known = list->names.count;
    uint32_t number = intern_add_text(&list->names, name);

    if (number == known)
        *ARRAY_PUSH(list->versions, known, list->capacity) = (struct strlist){0};
    strlist_addf_once(&list->versions[number], "%s", version);
}

const struct strlist *package_list_find(const struct package_list *list, const char *name)
{
    uint32_t number = intern_find_text(&list->names, name);

    return number == INTERN_ABSENT ? NULL : &list->versions[number];
}

void package_list_release(struct package_list *list)
{
    for (size_t i = 0; i < list->names.count; i++)
        strlist_release(&list->versions[i]);
    free(list->versions);
    intern_release(&list->names);
    *list = (struct package_list){0};
}
