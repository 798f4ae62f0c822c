#include "gate/package/update.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/package/lock_file.h"
#include "util/file.h"
#include "util/input.h"
#include "util/patterns.h"
#include "util/text.h"

#define LOCK_FILE_LIMIT ((size_t)256 << 20)

static const char *const side_keys[SIDE_COUNT] = {"base", "candidate"};

/* On Windows, `pip freeze > requirements.txt` writes UTF-16. */
static void read_packages(const char *path, const char *bytes, size_t size,
                          struct package_list *packages)
{
    AUTO_BUFFER text = {0};
    struct input *input;
    struct error ignored;

    if (input_open_memory(&input, bytes, size, &ignored) < 0)
        return;
    if (input_read_all(input, LOCK_FILE_LIMIT, &text, &ignored) == 0)
        lock_file_read(path, buffer_text(&text), packages);
    input_close(input);
}

/* The versions that only `these` has, or else all of them, in order and as one text. */
static const char *versions_only_in(const struct strlist *these, const struct strlist *others,
                                    struct arena *arena)
{
    AUTO_STRLIST only = {0};

    for (size_t i = 0; i < these->count; i++)
        if (!strlist_has(others, these->items[i]))
            strlist_add(&only, these->items[i]);

    if (!only.count)
        strlist_add_all(&only, these);
    strlist_sort(&only);

    AUTO_FREE char *joined = strlist_join(&only, ", ");

    return arena_strdup(arena, joined);
}

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("-_/@.", c));
}

static bool mentions(const char *line, const char *name)
{
    for (const char *at = line; (at = strcasestr(at, name)); at++)
        if ((at == line || !is_name_char(at[-1])) && !is_name_char(at[strlen(name)]))
            return true;
    return false;
}

/*
 * The added line that has `word` and is nearest below a mention of `name`, or else the first that
 * has it. 0 if there is none.
 */
static uint32_t find_added_line(const struct change_file *file, const char *name, const char *word,
                                bool (*has)(const char *line, const char *word))
{
    uint32_t first = 0;

    for (size_t h = 0; h < file->hunk_count; h++) {
        bool is_named = false;

        for (size_t i = 0; i < file->hunks[h].line_count; i++) {
            const struct change_line *line = &file->hunks[h].lines[i];

            is_named |= strstr(line->text, name) != NULL;
            if (line->kind != '+' || !has(line->text, word))
                continue;
            if (is_named)
                return line->new_line;
            first = first ? first : line->new_line;
        }
    }
    return first;
}

static bool contains(const char *line, const char *word)
{
    return strstr(line, word) != NULL;
}

static void locate(struct package_update *update, const struct change *change,
                   const struct change_file *lock_file, struct arena *arena)
{
    const char *colon = strchr(update->name, ':');
    const char *name = colon ? colon + 1 : update->name;
    const char *versions = update->versions[SIDE_CANDIDATE];
    AUTO_FREE char *version = xstrndup(versions, strcspn(versions, ","));
    const struct change_file *file = NULL;

    for (size_t i = 0; !update->line && i < change->file_count; i++) {
        file = &change->files[i];
        if (patterns_match(update->ecosystem->manifests, path_name(file->path)))
            update->line = find_added_line(file, name, name, mentions);
    }
    if (!file || !update->line) {
        file = lock_file;
        update->line = find_added_line(file, name, version, contains);
    }
    update->file = arena_strdup(arena, file->path);
}

static bool is_known(const struct package_updates *updates, const struct package_update *update)
{
    for (size_t i = 0; i < updates->count; i++)
        if (updates->items[i].ecosystem == update->ecosystem &&
            text_equal(updates->items[i].name, update->name))
            return true;
    return false;
}

static void add_differences(struct package_updates *updates, const struct change *change,
                            const struct change_file *file, const struct package_list *before,
                            const struct package_list *after)
{
    for (size_t i = 0; i < after->names.count; i++) {
        struct package_update update = {lock_file_ecosystem(file->path),
                                        after->names.keys[i].bytes};
        const struct strlist *old = package_list_find(before, update.name);

        if (!old)
            continue;
        update.versions[SIDE_BASELINE] =
            versions_only_in(old, &after->versions[i], &updates->arena);
        update.versions[SIDE_CANDIDATE] =
            versions_only_in(&after->versions[i], old, &updates->arena);
        if (text_equal(update.versions[SIDE_BASELINE], update.versions[SIDE_CANDIDATE]) ||
            is_known(updates, &update))
            continue;
        update.name = arena_strdup(&updates->arena, update.name);
        locate(&update, change, file, &updates->arena);
        *ARRAY_PUSH(updates->items, updates->count, updates->capacity) = update;
    }
}

static void add_file(struct package_updates *updates, const struct change *change,
                     const struct change_file *file)
{
    AUTO_PACKAGE_LIST before = {0};
    AUTO_PACKAGE_LIST after = {0};
    AUTO_BUFFER old_bytes = {0};
    AUTO_BUFFER new_bytes = {0};
    struct error ignored;

    if (change_read_base_file(change, file->old_path, &old_bytes, &ignored) < 0 ||
        change_read_file(change, file->path, &new_bytes, &ignored) < 0)
        return;
    read_packages(file->old_path, buffer_text(&old_bytes), old_bytes.length, &before);
    read_packages(file->path, buffer_text(&new_bytes), new_bytes.length, &after);
    add_differences(updates, change, file, &before, &after);
}

void package_updates_from_git(struct package_updates *updates, const struct change *change)
{
    /* A lock file knows better than a manifest, so it comes first. */
    for (int takes_ranges = 0; takes_ranges <= 1; takes_ranges++) {
        for (size_t i = 0; i < change->file_count; i++) {
            const struct change_file *file = &change->files[i];

            if (file->old_path && lock_file_ecosystem(file->path) &&
                lock_file_has_ranges(file->path) == takes_ranges)
                add_file(updates, change, file);
        }
    }
}

json_t *package_updates_to_json(const struct package_updates *updates)
{
    json_t *list = json_array();

    for (size_t i = 0; i < updates->count; i++) {
        const struct package_update *update = &updates->items[i];
        json_t *object = json_object();

        json_put_text(object, "ecosystem", update->ecosystem->name);
        json_put_text(object, "name", update->name);
        for (int side = 0; side < SIDE_COUNT; side++)
            json_put_text(object, side_keys[side], update->versions[side]);
        json_put_text(object, "file", update->file);
        json_put_number(object, "line", update->line);
        json_array_append_new(list, object);
    }
    return list;
}

int package_updates_from_json(struct package_updates *updates, const json_t *list,
                              struct error *err)
{
    struct arena *arena = &updates->arena;

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        struct package_update update = {
            .ecosystem = ecosystem_find(json_get_text(object, "ecosystem")),
            .name = arena_strdup(arena, json_get_text(object, "name")),
            .file = arena_strdup(arena, json_get_text(object, "file")),
            .line = (uint32_t)fmin(fmax(json_get_number(object, "line"), 0), UINT32_MAX),
        };

        for (int side = 0; side < SIDE_COUNT; side++)
            update.versions[side] = arena_strdup(arena, json_get_text(object, side_keys[side]));
        if (!update.name || !update.file || !update.versions[SIDE_BASELINE] ||
            !update.versions[SIDE_CANDIDATE])
            return error_set(err, "package %zu lacks its name, its file or a version", i + 1);
        /* A later release may know more package managers. */
        if (update.ecosystem)
            *ARRAY_PUSH(updates->items, updates->count, updates->capacity) = update;
    }
    return 0;
}

void package_updates_release(struct package_updates *updates)
{
    free(updates->items);
    arena_release(&updates->arena);
    *updates = (struct package_updates){0};
}

const struct package_update *package_updates_find(const struct package_updates *updates,
                                                  const struct dataset_function *function)
{
    const struct package_update *best = NULL;
    size_t best_score = 0;

    for (size_t i = 0; i < updates->count; i++) {
        size_t score = updates->items[i].ecosystem->score(updates->items[i].name, function);

        if (score > best_score) {
            best = &updates->items[i];
            best_score = score;
        }
    }
    return best;
}
