#include "gate/analysis/change_record.h"

#include <math.h>

#include "util/json.h"
#include "util/text.h"

/* A file without the key is of the first format. */
#define FORMAT_KEY "profduel_change"
enum { FORMAT = 1 };

static const char *const side_keys[SIDE_COUNT] = {"base", "candidate"};

static struct edited_file *make_edits(struct change_record *record, size_t count)
{
    record->edit_count = count;
    return record->edits = arena_alloc(&record->arena, count, sizeof(*record->edits));
}

void change_record_from_git(struct change_record *record, struct change *change,
                            const struct strlist *roots)
{
    *record = (struct change_record){.has_edits = change != NULL};
    strlist_add_all(&record->roots, roots);
    if (!change)
        return;
    package_updates_from_git(&record->packages, change);
    change_list_sources(change, &record->sources);
    make_edits(record, change->file_count);
    for (size_t i = 0; i < change->file_count; i++) {
        struct file_edits edits = change_find_edits(change, &change->files[i], &record->arena);

        record->edits[i] = (struct edited_file){
            .path = arena_strdup(&record->arena, change->files[i].path),
            .functions[SIDE_CANDIDATE] = edits.functions,
            .function_count[SIDE_CANDIDATE] = edits.function_count,
            .has_edited_declarations = edits.has_declarations,
        };
    }
}

void change_record_from_names(struct change_record *record, const struct strlist *file_names)
{
    *record = (struct change_record){0};
    make_edits(record, file_names->count);
    for (size_t i = 0; i < file_names->count; i++)
        record->edits[i].path = arena_strdup(&record->arena, file_names->items[i]);
}

static json_t *edit_to_json(const struct edited_file *edit)
{
    json_t *object = json_object();

    json_put_text(object, "file", edit->path);
    json_put_flag(object, "declarations", edit->has_edited_declarations);
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < edit->function_count[side]; i++) {
            const struct source_function *function = &edit->functions[side][i];

            json_array_append_new(json_ensure_array(object, side_keys[side]),
                                  json_pack("{so sI sI}", "function",
                                            json_from_text(function->name), "from",
                                            (json_int_t)function->lines.first, "to",
                                            (json_int_t)function->lines.last));
        }
    }
    return object;
}

int change_record_save(const struct change_record *record, const char *path, struct error *err)
{
    json_t *document =
        json_pack("{si so so}", FORMAT_KEY, FORMAT, "roots", json_from_strlist(&record->roots),
                  "sources", json_from_strlist(&record->sources));
    json_t *edits = record->has_edits ? json_ensure_array(document, "edits") : NULL;

    for (size_t i = 0; edits && i < record->edit_count; i++)
        json_array_append_new(edits, edit_to_json(&record->edits[i]));
    if (record->packages.count)
        json_object_set_new(document, "packages", package_updates_to_json(&record->packages));

    int status = json_write_file(path, document, err);

    json_decref(document);
    return status;
}

static uint32_t get_line(const json_t *object, const char *key)
{
    return (uint32_t)fmin(fmax(json_get_number(object, key), 0), UINT32_MAX);
}

static bool edit_from_json(struct edited_file *edit, const json_t *object, struct arena *arena)
{
    edit->path = arena_strdup(arena, json_get_text(object, "file"));
    edit->has_edited_declarations = json_get_flag(object, "declarations");
    for (int side = 0; side < SIDE_COUNT; side++) {
        const json_t *list = json_object_get(object, side_keys[side]), *entry;
        struct source_function *functions =
            arena_alloc(arena, json_array_size(list), sizeof(*functions));
        size_t i;

        json_array_foreach (list, i, entry) {
            const char *name = json_get_text(entry, "function");

            functions[i] =
                (struct source_function){arena_strdup(arena, name ? name : ""),
                                         {get_line(entry, "from"), get_line(entry, "to")}};
        }
        edit->functions[side] = functions;
        edit->function_count[side] = json_array_size(list);
    }
    return edit->path != NULL;
}

static int from_json(struct change_record *record, const json_t *document, struct error *err)
{
    const json_t *edits = json_object_get(document, "edits");

    if (json_get_number(document, FORMAT_KEY) > FORMAT) {
        error_set(err, "it is in a later format than %d", FORMAT);
        return error_hint(err, "use the version that recorded it, or a later one");
    }
    if (!json_is_object(document) || (edits && !json_is_array(edits)))
        return error_set(err, "it is no object with a list of 'edits'");
    json_get_strlist(document, "roots", &record->roots);
    json_get_strlist(document, "sources", &record->sources);
    record->has_edits = edits != NULL;
    make_edits(record, json_array_size(edits));
    for (size_t i = 0; i < record->edit_count; i++)
        if (!edit_from_json(&record->edits[i], json_array_get(edits, i), &record->arena))
            return error_set(err, "edit %zu names no 'file'", i + 1);
    return package_updates_from_json(&record->packages, json_object_get(document, "packages"), err);
}

int change_record_load(struct change_record *record, const char *path, struct error *err)
{
    json_t *document = NULL;

    *record = (struct change_record){0};
    if (json_read_file(path, &document, err) < 0)
        return -1;

    int status = from_json(record, document, err);

    json_decref(document);
    return status < 0 ? error_wrap(err, "cannot read '%s'", path) : 0;
}

const char *change_record_below_root(const struct change_record *record, const char *path)
{
    const char *best = NULL;

    for (size_t i = 0; i < record->roots.count; i++) {
        const char *rest = text_after(path, record->roots.items[i]);

        if (rest && *rest == '/' && (!best || rest >= best))
            best = rest + 1;
    }
    return best;
}

void change_record_release(struct change_record *record)
{
    strlist_release(&record->roots);
    strlist_release(&record->sources);
    package_updates_release(&record->packages);
    arena_release(&record->arena);
    *record = (struct change_record){0};
}
