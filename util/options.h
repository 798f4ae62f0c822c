/*
 * Flags and config keys, each declared once as a table row. The parsers, --help, the manual and
 * the shell completions all walk the same rows. A table ends in a zeroed row.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"
#include "util/strlist.h"

/* Beside each type, the field that a row's offset must point to. */
enum option_type {
    OPTION_END,
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char *, borrowed from argv or the config; NULL if not given */
    OPTION_LIST,     /* struct strlist; a flag repeats, a key takes one value or a sequence */
    OPTION_MAP,      /* struct strlist of name, value, name, value...; a flag takes NAME=VALUE */
    OPTION_COUNT,    /* int64_t */
    OPTION_NUMBER,   /* double */
    OPTION_DURATION, /* int64_t, nanoseconds */
    OPTION_SIZE,     /* int64_t, bytes */
    OPTION_PERCENT,  /* double, a fraction */
    OPTION_CHOICE,   /* int or an enum: the index in `choices` */
    OPTION_GROUP,    /* a struct whose `children` rows count as rows of this table */
    OPTION_SECTION,  /* config only: a struct whose `children` are the keys of a nested mapping */
    OPTION_SECTIONS, /* config only: struct section_list; a mapping of such sections by name */
};

/* Each item is a struct of `item_size` bytes whose first member is its name, a const char *. */
struct section_list {
    void *items;
    size_t count;
};

struct option {
    const char *name; /* a flag without its dashes, or a key */
    char letter;      /* the short flag, or 0 */
    enum option_type type;
    size_t offset;
    const char *placeholder; /* "FILE" */
    const char *fallback;    /* the default as a user would type it; NULL leaves the field zero */
    const char *const *choices; /* ends in NULL; may also restrict a text or a list */
    const struct option *children;
    size_t item_size; /* for OPTION_SECTIONS */
    /* Refuses a bad value (for a map, the value of a pair) while its place is still known. */
    int (*check)(const char *text, struct error *err);
    bool per_commit; /* config only: it builds or starts a commit, so each side has its own */
    const char *help;
    const char *example; /* a value */
};

/* Stores every fallback in `values`, which must be zeroed. */
void options_init(const struct option *table, void *values);
/* Frees the lists in `values`. */
void options_release(const struct option *table, void *values);

/* The row of that name, also inside groups, with its field in `*field`; or NULL. */
const struct option *options_find(const struct option *table, void *values, const char *name,
                                  void **field);
/* The name in the table that is closest to a misspelt one. */
const char *options_nearest(const struct option *table, const char *name);
/* Parses `text` into the row's field. A list grows by it. `text` must outlive the field. */
int option_store(const struct option *row, void *field, const char *text, struct error *err);
/* Adds an item with its fallbacks, and gives it. `name` must outlive the list. */
void *option_add_section(const struct option *row, struct section_list *list, const char *name);
int option_store_pair(const struct option *row, void *field, const char *name, const char *text,
                      struct error *err);

struct operands {
    struct strlist words;   /* before any "--" */
    struct strlist command; /* after it */
    bool wants_help;
};

/* Reads `--name value`, `--name=value` and `-n value`, in any order among the operands. */
int options_parse(const struct option *table, void *values, char *const *arguments,
                  struct operands *operands, struct error *err);
void operands_release(struct operands *operands);
