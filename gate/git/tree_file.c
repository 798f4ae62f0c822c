/* Reads a file out of a commit as it would be read in a checkout, through any links. */
#include <stdlib.h>
#include <string.h>

#include "gate/git/internal.h"
#include "gate/git/objects.h"
#include "gate/git/program.h"
#include "util/file.h"
#include "util/text.h"

enum { MOST_LINKS = 40 }; /* as in Linux */

struct blob {
    struct commit_id id;
    bool is_link;
};

/* A failure may also mean that a partial clone lacks a tree. */
static bool find_with_library(struct repo *repo, const struct commit_id *commit, const char *path,
                              struct blob *blob)
{
    git_oid oid = commit_id_to_oid(commit);
    git_commit *object = NULL;
    git_tree *tree = NULL;
    git_tree_entry *entry = NULL;
    bool is_found = repo->library && git_commit_lookup(&object, repo->library, &oid) == 0 &&
                    git_commit_tree(&tree, object) == 0 &&
                    git_tree_entry_bypath(&entry, tree, path) == 0 &&
                    git_tree_entry_type(entry) == GIT_OBJECT_BLOB;

    if (is_found)
        *blob = (struct blob){commit_id_from_oid(git_tree_entry_id(entry)),
                              git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK};
    git_tree_entry_free(entry);
    git_tree_free(tree);
    git_commit_free(object);
    return is_found;
}

static int find_blob(struct repo *repo, const struct commit_id *commit, const char *path,
                     struct blob *blob, struct error *err)
{
    AUTO_FREE char *literal = xasprintf(":(literal)%s", path);
    struct git_call call = {
        .words = GIT_WORDS("ls-tree", "-z", "--full-tree", commit->hex, "--", literal)};
    AUTO_BUFFER listing = {0};
    char *type = NULL;

    if (find_with_library(repo, commit, path, blob))
        return 0;
    if (repo_run(repo, &call, &listing, err) < 0)
        return -1;
    blob->is_link = strtol(buffer_text(&listing), &type, 8) == GIT_FILEMODE_LINK;

    const char *hex = text_after(type, " blob ");

    if (hex && commit_id_parse(&blob->id, hex, strcspn(hex, "\t")))
        return 0;
    return error_set_kind(err, ERROR_NOT_FOUND, "commit %.*s has no file '%s'", SHORT_ID_LENGTH,
                          commit->hex, path);
}

/* Finds the path, or else a link among its folders. `*length` is how much of the path that is. */
static int find_blob_on_path(struct repo *repo, const struct commit_id *commit, const char *path,
                             struct blob *blob, size_t *length, struct error *err)
{
    *length = strlen(path);
    if (find_blob(repo, commit, path, blob, err) == 0)
        return 0;
    for (const char *slash = strchr(path, '/'); slash && err->kind == ERROR_NOT_FOUND;
         slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *folder = xstrndup(path, (size_t)(slash - path));
        struct error ignored;

        *length = strlen(folder);
        if (find_blob(repo, commit, folder, blob, &ignored) == 0 && blob->is_link)
            return 0;
    }
    return -1;
}

static int read_through_links(struct repo *repo, const struct commit_id *commit, const char *path,
                              int links_left, struct buffer *out, struct error *err)
{
    AUTO_BUFFER target = {0};
    struct blob blob;
    size_t length = 0;

    if (find_blob_on_path(repo, commit, path, &blob, &length, err) < 0 ||
        repo_read_object(repo, "blob", &blob.id, blob.is_link ? &target : out, err) < 0)
        return -1;
    if (!blob.is_link)
        return 0;

    AUTO_FREE char *link = xstrndup(path, length);
    AUTO_FREE char *folder = path_folder(link);
    AUTO_FREE char *rest = xasprintf("%s%s", buffer_text(&target), path + length);
    AUTO_FREE char *joined = path_join(folder, rest);
    AUTO_FREE char *next = path_normalize(joined);

    if (next[0] == '/' || text_equal(next, "..") || text_starts_with(next, "../"))
        return error_set(err, "'%s' is a link to '%s', outside the repository", link,
                         buffer_text(&target));
    if (links_left == 0)
        return error_set(err, "'%s' is a link that leads back to itself", link);
    return read_through_links(repo, commit, next, links_left - 1, out, err);
}

int repo_read_file(struct repo *repo, const struct commit_id *commit, const char *path,
                   struct buffer *out, struct error *err)
{
    return read_through_links(repo, commit, path, MOST_LINKS, out, err);
}
