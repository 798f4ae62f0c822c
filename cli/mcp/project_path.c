#include "cli/mcp/project_path.h"

#include <stdlib.h>

#include "util/file.h"
#include "util/text.h"

/* Far deeper than any recording, and an end to links that lead in a circle. */
enum { MOST_DEPTH = 6 };

static int check_inside(const char *project, const char *path, int depth, struct error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    const char *rest = real ? text_after(real, project) : NULL;
    AUTO_STRLIST entries = {0};

    if (!rest || (*rest && *rest != '/' && !text_equal(project, "/"))) {
        error_set(err, "'%s' is not a file or folder inside the project", path);
        return error_hint(err, "copy it into '%s'; a link may not lead out of there", project);
    }
    if (!folder_exists(real))
        return 0;
    if (depth > MOST_DEPTH)
        return error_set(err, "'%s' has folders too deep to be profiles or a result", path);
    if (folder_list(real, &entries, err) < 0)
        return error_set(err, "cannot read the folder '%s'", path);
    for (size_t i = 0; i < entries.count; i++)
        if (check_inside(project, entries.items[i], depth + 1, err) < 0)
            return -1;
    return 0;
}

int project_path_add(struct strlist *paths, const char *project, const char *path,
                     struct error *err)
{
    /* A relative path counts from the folder in which the server was started. */
    if (check_inside(project, path, 0, err) < 0)
        return -1;
    strlist_take(paths, path_absolute(path));
    return 0;
}
