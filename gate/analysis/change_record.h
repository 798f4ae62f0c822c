/*
 * What the verdict needs to know of the change and the repository, kept in a recording as
 * change.json, so that it can be reached again anywhere. A zeroed record knows nothing.
 */
#pragma once

#include "gate/git/change.h"
#include "gate/package/update.h"
#include "profile/dataset.h"

#define CHANGE_RECORD_FILE "change.json"

struct edited_file {
    const char *path; /* from the repository's top */
    const struct source_function *functions[SIDE_COUNT];
    size_t function_count[SIDE_COUNT];
    bool has_edited_declarations; /* code outside any function, such as a constant or a macro */
};

struct change_record {
    bool has_edits;         /* else `edits` has, at most, the bare names of files */
    struct strlist roots;   /* where the trees lay while they ran */
    struct strlist sources; /* the tracked source files; empty if unknown */
    struct edited_file *edits;
    size_t edit_count;
    struct package_updates packages;
    struct arena arena;
};

/* `change` may be NULL, where there are trees but no commits. */
void change_record_from_git(struct change_record *record, struct change *change,
                            const struct strlist *roots);
/* For recordings without change.json, whose manifest names the edited files. */
void change_record_from_names(struct change_record *record, const struct strlist *file_names);
int change_record_save(const struct change_record *record, const char *path, struct error *err);
/* Release the record whether or not this fails. */
int change_record_load(struct change_record *record, const char *path, struct error *err);
void change_record_release(struct change_record *record);

/* What follows the innermost root that holds the path, or NULL. */
const char *change_record_below_root(const struct change_record *record, const char *path);
