#include <stdlib.h>

#include "replay/dependency/protocol/protocol.h"

bool prepared_put(struct prepared_table *table, const void *name, size_t name_size,
                  const char *text, size_t text_size)
{
    uint32_t number = intern_find(&table->names, name, name_size);

    if (number != INTERN_ABSENT) {
        char *copy = xstrndup(text, text_size);

        free(table->texts.items[number]);
        table->texts.items[number] = copy;
        return true;
    }
    if (table->names.count >= MOST_PREPARED)
        return false;
    intern_add(&table->names, name, name_size);
    strlist_take(&table->texts, xstrndup(text, text_size));
    return true;
}

const char *prepared_get(const struct prepared_table *table, const void *name, size_t name_size)
{
    uint32_t number = intern_find(&table->names, name, name_size);

    return number == INTERN_ABSENT ? "" : table->texts.items[number];
}

void prepared_release(struct prepared_table *table)
{
    intern_release(&table->names);
    strlist_release(&table->texts);
    *table = (struct prepared_table){0};
}
