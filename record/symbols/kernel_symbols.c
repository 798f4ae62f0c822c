#include "record/symbols/kernel_symbols.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/arena.h"

/* The list has no sizes. An address further from a start lies in code that was loaded later. */
enum { LONGEST_FUNCTION = 64 * 1024 };

struct kernel_symbol {
    uint64_t start;
    const char *name;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct kernel_symbol *symbols;
static size_t count, capacity;
static struct arena names;

static int by_start(const void *left, const void *right)
{
    const struct kernel_symbol *a = left;
    const struct kernel_symbol *b = right;

    return a->start == b->start ? strcmp(a->name, b->name) : a->start < b->start ? -1 : 1;
}

/* "ADDRESS TYPE NAME", and perhaps a tab and a module. */
static void add_line(char *line)
{
    char *at = NULL;
    uint64_t start = strtoull(line, &at, 16);

    if (!start || at[0] != ' ' || !at[1] || !strchr("tTwW", at[1]) || at[2] != ' ')
        return;
    at += strlen(" T ");
    /* These mark the padding before a function. */
    if (strncmp(at, "__pfx_", strlen("__pfx_")) != 0)
        *ARRAY_PUSH(symbols, count, capacity) =
            (struct kernel_symbol){start, arena_strndup(&names, at, strcspn(at, "\t\n"))};
}

static void read_symbols(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    AUTO_FREE char *line = NULL;
    size_t size = 0;

    if (!file)
        return;
    while (getline(&line, &size, file) > 0)
        add_line(line);
    fclose(file);
    if (count)
        qsort(symbols, count, sizeof(*symbols), by_start);
}

const char *kernel_symbol_name(uint64_t address)
{
    size_t after = 0;

    pthread_once(&once, read_symbols);
    for (size_t high = count; after < high;) {
        size_t middle = after + (high - after) / 2;

        if (symbols[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    if (!after || address - symbols[after - 1].start >= LONGEST_FUNCTION)
        return NULL;
    return symbols[after - 1].name;
}
