#include "profile/load/profile_files.h"

#include "util/file.h"
#include "util/patterns.h"

enum { DEEPEST_FOLDER = 8 };

/* What lies beside profiles. Any other file must be one, so that no damaged file goes unseen. */
static const char *const other_files[] = {
    "README*", "LICENSE*",  "*.md",        "*.svg",    "*.html",      "*.log", "*.sha256",
    "*~",      "Thumbs.db", "desktop.ini", "__MACOSX", "*.syms.json", NULL,
};

int profile_list_entries(const char *path, struct strlist *entries, struct error *err)
{
    AUTO_STRLIST all = {0};
    size_t count_before = entries->count;

    if (!folder_exists(path)) {
        strlist_add(entries, path);
        return 0;
    }
    if (folder_list(path, &all, err) < 0)
        return -1;
    for (size_t i = 0; i < all.count; i++)
        if (!patterns_match(other_files, path_name(all.items[i])))
            strlist_add(entries, all.items[i]);
    if (entries->count > count_before)
        return 0;
    return error_set_kind(err, ERROR_NOT_FOUND, "no data: the folder '%s' holds no profiles", path);
}

static int list_files(const char *path, int depth, struct strlist *files, struct error *err)
{
    AUTO_STRLIST entries = {0};

    if (depth > DEEPEST_FOLDER)
        return error_set(err, "'%s' is more than %d folders deep", path, DEEPEST_FOLDER);
    if (profile_list_entries(path, &entries, err) < 0)
        return -1;
    for (size_t i = 0; i < entries.count; i++) {
        if (!folder_exists(entries.items[i]))
            strlist_add(files, entries.items[i]);
        else if (list_files(entries.items[i], depth + 1, files, err) < 0)
            return -1;
    }
    return 0;
}

int profile_list_files(const char *path, struct strlist *files, struct error *err)
{
    return list_files(path, 0, files, err);
}
