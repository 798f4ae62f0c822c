/* The difference between the base commit and the candidate. Paths are from the repository's top. */
#pragma once

#include "gate/git/repo.h"
#include "util/arena.h"

struct change_line {
    char kind;         /* ' ', '+' or '-' */
    uint32_t old_line; /* 0 for '+' */
    uint32_t new_line; /* 0 for '-' */
    const char *text;  /* without its line end */
};

struct change_hunk {
    const struct change_line *lines; /* with three lines of context */
    size_t line_count;
};

struct change_file {
    const char *path;
    const char *old_path; /* differs after a rename; NULL for a new file */
    const struct change_hunk *hunks;
    size_t hunk_count;
};

struct change {
    const struct change_file *files;
    size_t file_count;
    struct change_state *state;
};

struct line_range {
    uint32_t first;
    uint32_t last;
};

struct source_function {
    const char *name; /* without its package or class; "" for one that has none */
    struct line_range lines;
};

struct file_edits {
    const struct source_function *functions;
    size_t function_count;
    bool has_declarations; /* code outside any function is edited too */
};

struct commit_summary {
    struct commit_id id; /* "" for a line that is not committed yet */
    const char *author;
    const char *subject;
};

/* A NULL candidate is the working tree. Borrows `repo`. */
int change_load(struct change **change, struct repo *repo, const struct commit_id *base,
                const struct commit_id *candidate, struct error *err);
void change_free(struct change *change);

/* The tracked file that a profile's path means, wherever it was built; or NULL. Borrowed. */
const char *change_resolve_path(struct change *change, const char *profile_path);
/* NULL if the change leaves that file alone. */
const struct change_file *change_find_file(const struct change *change, const char *path);
/* These two append the bytes of a tracked file: the base's, and the candidate's. */
int change_read_base_file(const struct change *change, const char *path, struct buffer *out,
                          struct error *err);
int change_read_file(const struct change *change, const char *path, struct buffer *out,
                     struct error *err);
/* The candidate's text of a tracked file, or NULL. Borrowed. */
const char *change_source(struct change *change, const char *path);
/* Where a function stands in the candidate's file. `start_line` may be 0; the name helps then. */
bool change_function_range(struct change *change, const char *path, const char *function,
                           uint32_t start_line, struct line_range *range);
/* The candidate's functions that the change edits in one of its files. They live in `arena`. */
struct file_edits change_find_edits(struct change *change, const struct change_file *file,
                                    struct arena *arena);
/* The candidate's tracked files. Borrowed. */
const struct strlist *change_tracked_files(const struct change *change);
/* Appends the candidate's tracked files that hold code. */
void change_list_sources(const struct change *change, struct strlist *paths);
bool path_is_source(const char *path);
/* Whether the line holds more than comments and braces. `in_comment` carries over to the next. */
bool source_line_is_code(const char *path, const char *text, bool *in_comment);
/* The newest commit that touched those lines of the candidate, if that can be told. */
bool change_last_commit(struct change *change, const char *path, struct line_range lines,
                        struct commit_summary *commit);
