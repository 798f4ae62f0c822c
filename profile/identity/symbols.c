#include "profile/identity/symbols.h"

#include <stdlib.h>
#include <string.h>

void symbol_table_start_profile(struct symbol_table *table)
{
    *ARRAY_PUSH(table->occurrences, table->occurrence_count, table->occurrence_capacity) =
        SYMBOL_NEW_PROFILE;
    table->profile_count++;
}

uint32_t symbol_table_add(struct symbol_table *table, const struct profile_function *function,
                          enum side side, bool is_inlined)
{
    size_t name_size = strlen(function->name) + 1;
    size_t file_size = strlen(function->file) + 1;
    size_t module_size = strlen(function->module) + 1;
    uint32_t tail[] = {function->start_line, side << 1 | is_inlined};
    size_t size = name_size + file_size + module_size + sizeof(tail);
    char *key = buffer_reserve(&table->key, size);
    char *end = mempcpy(key, function->name, name_size);

    end = mempcpy(end, function->file, file_size);
    end = mempcpy(end, function->module, module_size);
    memcpy(end, tail, sizeof(tail));

    uint32_t number = intern_add(&table->keys, key, size);

    if (number == table->count) {
        const char *kept = table->keys.keys[number].bytes;

        *ARRAY_PUSH(table->items, table->count, table->capacity) = (struct profile_symbol){
            .raw = {kept, kept + name_size, kept + name_size + file_size, function->start_line},
            .side = side,
            .is_inlined = is_inlined};
    }
    *ARRAY_PUSH(table->occurrences, table->occurrence_count, table->occurrence_capacity) = number;
    return number;
}

size_t symbol_table_memory_size(const struct symbol_table *table)
{
    return profile_table_size(&table->keys) + table->capacity * sizeof(*table->items) +
           table->occurrence_count * sizeof(uint32_t);
}

void symbol_table_release(struct symbol_table *table)
{
    free(table->occurrences);
    free(table->items);
    intern_release(&table->keys);
    buffer_release(&table->key);
    *table = (struct symbol_table){0};
}
