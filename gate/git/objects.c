#include "gate/git/objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gate/git/internal.h"
#include "gate/git/program.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum { HEX_BASE = 16, DECIMAL_BASE = 10 };

void named_ids_add(struct named_ids *list, const char *name, const struct commit_id *id)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) =
        (struct named_id){arena_strdup(&list->arena, name), *id};
}

void named_ids_add_lines(struct named_ids *list, const struct strlist *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        size_t length = strcspn(line, " \t");
        struct commit_id id;

        if (line[length] && commit_id_parse(&id, line, length))
            named_ids_add(list, line + length + 1, &id);
    }
}

const struct commit_id *named_ids_find(const struct named_ids *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].name, name))
            return &list->items[i].id;
    return NULL;
}

void named_ids_release(struct named_ids *list)
{
    free(list->items);
    arena_release(&list->arena);
    *list = (struct named_ids){0};
}

int repo_read_object(struct repo *repo, const char *type, const struct commit_id *id,
                     struct buffer *out, struct error *err)
{
    git_oid oid = commit_id_to_oid(id);
    git_odb_object *object = NULL;
    bool is_read = repo->objects && git_odb_read(&object, repo->objects, &oid) == 0 &&
                   git_odb_object_type(object) == git_object_string2type(type);

    if (is_read)
        buffer_add(out, git_odb_object_data(object), git_odb_object_size(object));
    git_odb_object_free(object);
    if (is_read)
        return 0;
    return repo_run(repo, &(struct git_call){.words = GIT_WORDS("cat-file", type, id->hex)}, out,
                    err);
}

static int write_with_program(struct repo *repo, const char *type, const struct buffer *content,
                              struct commit_id *id, struct error *err)
{
    struct scratch *scratch = NULL;

    if (scratch_new(&scratch, err) < 0)
        return -1;

    AUTO_FREE char *path = path_join(scratch_path(scratch), "object");
    struct git_call call = {.words =
                                GIT_WORDS("hash-object", "-w", "--no-filters", "-t", type, path)};
    int status = file_write(path, buffer_text(content), content->length, err);

    if (status == 0)
        status = repo_run_id(repo, &call, id, err);
    scratch_free(scratch);
    return status;
}

int repo_write_object(struct repo *repo, const char *type, const struct buffer *content,
                      struct commit_id *id, struct error *err)
{
    git_oid oid;

    if (!repo->objects)
        return write_with_program(repo, type, content, id, err);
    if (git_odb_write(&oid, repo->objects, buffer_text(content), content->length,
                      git_object_string2type(type)) < 0)
        return library_error(err, "cannot write a git object");
    *id = commit_id_from_oid(&oid);
    return 0;
}

bool repo_has_commit(struct repo *repo, const struct commit_id *commit)
{
    git_oid oid = commit_id_to_oid(commit);
    struct error ignored;

    if (repo->objects)
        return git_odb_exists(repo->objects, &oid);

    /* With --missing, a partial clone does not fetch it. */
    struct git_call call = {
        .words = GIT_WORDS("rev-list", "--missing=allow-any", "--no-walk", commit->hex, "--")};
    struct commit_id found;

    return repo_run_id(repo, &call, &found, &ignored) == 0;
}

int64_t repo_blob_size(struct repo *repo, const struct commit_id *id)
{
    git_oid oid = commit_id_to_oid(id);
    git_object_t type = GIT_OBJECT_ANY;
    size_t size = 0;
    AUTO_BUFFER out = {0};
    struct error ignored;

    if (repo->objects && git_odb_read_header(&size, &type, repo->objects, &oid) == 0)
        return (int64_t)size;
    if (repo_run(repo, &(struct git_call){.words = GIT_WORDS("cat-file", "-s", id->hex)}, &out,
                 &ignored) < 0)
        return -1;
    return strtoll(buffer_text(&out), NULL, DECIMAL_BASE);
}

/* An entry is "MODE NAME", a NUL and the id's bytes. */
static int parse_tree(const struct buffer *tree, size_t id_size, struct named_ids *files,
                      struct error *err)
{
    for (size_t at = 0; at < tree->length;) {
        const char *entry = tree->data + at;
        const char *space = strchr(entry, ' ');
        size_t id_at = at + strlen(entry) + 1;
        struct commit_id id = {0};

        if (!space || id_at + id_size > tree->length)
            return error_set(err, "a git tree is damaged at byte %zu", at);
        for (size_t i = 0; i < id_size; i++)
            snprintf(id.hex + 2 * i, sizeof("ff"), "%02x", (unsigned char)tree->data[id_at + i]);
        if (text_starts_with(entry, "100"))
            named_ids_add(files, space + 1, &id);
        at = id_at + id_size;
    }
    return 0;
}

int repo_read_flat_commit(struct repo *repo, const struct commit_id *commit,
                          struct named_ids *files, struct error *err)
{
    AUTO_BUFFER text = {0};
    AUTO_BUFFER tree = {0};
    struct commit_id tree_id;

    if (repo_read_object(repo, "commit", commit, &text, err) < 0)
        return -1;

    const char *hex = text_after(buffer_text(&text), "tree ");

    if (!hex || !commit_id_parse(&tree_id, hex, strcspn(hex, "\n")))
        return error_set(err, "commit %s has no tree", commit->hex);
    if (repo_read_object(repo, "tree", &tree_id, &tree, err) < 0)
        return -1;
    return parse_tree(&tree, strlen(tree_id.hex) / 2, files, err);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct named_id *)a)->name, ((const struct named_id *)b)->name);
}

int repo_write_flat_commit(struct repo *repo, struct named_ids *files,
                           const struct commit_id *parent, const char *message,
                           struct commit_id *commit, struct error *err)
{
    static const char *const roles[] = {"author", "committer"};
    AUTO_BUFFER tree = {0};
    AUTO_BUFFER text = {0};
    struct commit_id tree_id;

    if (files->count)
        qsort(files->items, files->count, sizeof(*files->items), compare_names);
    for (size_t i = 0; i < files->count; i++) {
        buffer_printf(&tree, "100644 %s%c", files->items[i].name, '\0');
        for (const char *hex = files->items[i].id.hex; *hex; hex += 2)
            buffer_add_char(&tree, (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, HEX_BASE));
    }
    if (repo_write_object(repo, "tree", &tree, &tree_id, err) < 0)
        return -1;
    buffer_printf(&text, "tree %s\n", tree_id.hex);
    if (parent)
        buffer_printf(&text, "parent %s\n", parent->hex);
    for (size_t i = 0; i < ARRAY_LEN(roles); i++)
        buffer_printf(&text, "%s profduel <profduel@localhost> %" PRId64 " +0000\n", roles[i],
                      clock_wall_ns() / NS_PER_SECOND);
    buffer_printf(&text, "\n%s\n", message);
    return repo_write_object(repo, "commit", &text, commit, err);
}

static int list_refs_with_library(struct repo *repo, const char *prefix, struct named_ids *refs,
                                  struct error *err)
{
    AUTO_FREE char *pattern = xasprintf("%s*", prefix);
    git_reference_iterator *iterator = NULL;
    git_reference *ref = NULL;
    int code = git_reference_iterator_glob_new(&iterator, repo->library, pattern);

    while (code == 0 && (code = git_reference_next(&ref, iterator)) == 0) {
        if (git_reference_target(ref)) {
            struct commit_id id = commit_id_from_oid(git_reference_target(ref));

            named_ids_add(refs, git_reference_name(ref), &id);
        }
        git_reference_free(ref);
    }
    git_reference_iterator_free(iterator);
    return code == GIT_ITEROVER ? 0 : library_error(err, "cannot list refs");
}

int repo_list_refs(struct repo *repo, const char *prefix, struct named_ids *refs, struct error *err)
{
    AUTO_STRLIST lines = {0};
    struct git_call call = {
        .words = GIT_WORDS("for-each-ref", "--format=%(objectname) %(refname)", prefix)};

    /* libgit2 gives up when a lock file goes while it reads the folder. */
    if (repo->library && list_refs_with_library(repo, prefix, refs, err) == 0)
        return 0;
    named_ids_release(refs);
    if (repo_run_lines(repo, &call, &lines, err) < 0)
        return -1;
    named_ids_add_lines(refs, &lines);
    return 0;
}

/* libgit2 looks for an existing ref before it takes the lock, so two creators can both win. */
int repo_swap_ref(struct repo *repo, const char *name, const struct commit_id *old,
                  const struct commit_id *new, struct error *err)
{
    const char *expected = old ? old->hex : "";
    struct git_call call = {.words = new ? GIT_WORDS("update-ref", name, new->hex, expected)
                                         : GIT_WORDS("update-ref", "-d", name, expected)};

    return repo_run(repo, &call, NULL, err);
}
