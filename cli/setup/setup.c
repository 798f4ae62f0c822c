#include "cli/setup/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/console.h"
#include "gate/config/config.h"
#include "util/file.h"
#include "util/text.h"

int setup_init(struct setup *setup, struct error *err)
{
    *setup = (struct setup){.folder = path_absolute(".")};
    if (repo_open(&setup->repo, setup->folder, err) < 0)
        return err->kind == ERROR_NOT_FOUND
                   ? error_hint(err, "run it in your service's clone, or run 'git init' first")
                   : -1;

    const char *inside = text_after(setup->folder, repo_top(setup->repo));

    if (!inside)
        return error_set(err, "'%s' is outside the working tree '%s'", setup->folder,
                         repo_top(setup->repo));
    inside += strspn(inside, "/");

    const char *other_name = config_other_name(CONFIG_FILE_NAME);
    const char *name = file_exists(other_name) ? other_name : CONFIG_FILE_NAME;

    setup->config_path = xasprintf("%s%s%s", inside, *inside ? "/" : "", name);
    return 0;
}

void setup_release(struct setup *setup)
{
    repo_free(setup->repo);
    free(setup->folder);
    free(setup->config_path);
    strlist_release(&setup->steps_left);
}

bool setup_has(const struct setup *setup, const char *name)
{
    AUTO_FREE char *path = path_join(repo_top(setup->repo), name);
    struct stat entry;

    return lstat(path, &entry) == 0;
}

int setup_write(const struct setup *setup, const char *name, const char *text, struct error *err)
{
    AUTO_FREE char *path = path_join(repo_top(setup->repo), name);
    AUTO_FREE char *folder = path_folder(path);

    if (setup_has(setup, name)) {
        console_say("Kept  %s", name);
        return 0;
    }
    if (folder_make(folder, err) < 0 || file_write(path, text, strlen(text), err) < 0)
        return -1;
    console_say("Wrote %s", name);
    return 0;
}
