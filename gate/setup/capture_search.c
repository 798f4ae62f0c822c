/* Looks for recorded traffic by the names that its recorders give it. */
#include <string.h>

#include "gate/setup/project.h"
#include "util/file.h"
#include "util/text.h"

enum { DEEPEST_LEVEL = 3 };

/* The best first: a log has no bodies. */
static const char *const capture_patterns[] = {
    "*.har",    "*.har.gz",  "*.gor",         "*.gor.gz",     "*.pcap",
    "*.pcapng", "*.pcap.gz", "*access*.log*", "*access_log*", "*traffic*.log*",
};
static const char *const foreign_folders[] = {"node_modules", "target", "build",
                                              "vendor",       "venv",   "third_party"};

static bool is_foreign(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(foreign_folders); i++)
        if (text_equal(path_name(path), foreign_folders[i]))
            return true;
    return false;
}

/* A rotated log has a number or a date after its name. "access_log.conf" is no log. */
static bool has_foreign_ending(const char *name)
{
    const char *rest = name;

    for (const char *log; (log = strstr(rest, "log"));)
        rest = log + strlen("log");
    rest += strspn(rest, "0123456789._-");
    return *rest && !text_equal(rest, "gz") && !text_equal(rest, "txt");
}

/* A folder's own files come before those below it. */
static void list_files(const char *folder, int level, struct strlist *files)
{
    AUTO_STRLIST entries = {0};
    struct error ignored;

    if (folder_list(folder, &entries, &ignored) < 0)
        return;
    for (size_t i = 0; i < entries.count; i++)
        if (!folder_exists(entries.items[i]))
            strlist_add(files, entries.items[i]);
    for (size_t i = 0; i < entries.count && level < DEEPEST_LEVEL; i++)
        if (folder_exists(entries.items[i]) && !is_foreign(entries.items[i]))
            list_files(entries.items[i], level + 1, files);
}

char *project_find_capture(const char *folder)
{
    AUTO_STRLIST files = {0};

    list_files(folder, 0, &files);
    for (size_t i = 0; i < ARRAY_LEN(capture_patterns); i++) {
        for (size_t j = 0; j < files.count; j++) {
            const char *inside = files.items[j] + strlen(folder);

            if (text_matches(capture_patterns[i], path_name(inside)) &&
                !(strstr(capture_patterns[i], "log") && has_foreign_ending(path_name(inside))))
                return xstrdup(inside + strspn(inside, "/"));
        }
    }
    return NULL;
}
