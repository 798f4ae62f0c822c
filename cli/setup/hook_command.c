/* Puts ci-templates/hook/pre-push in place, and takes it away. Git's config has its settings. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/setup/setup.h"
#include "gate/config/check_settings.h"
#include "gate/config/config.h"
#include "gate/git/program.h"
#include "gate/setup/templates.h"
#include "util/file.h"
#include "util/process.h"
#include "util/text.h"

/* The script knows both. */
#define SIGNATURE "# profduel's pre-push hook"
#define KEPT_SUFFIX ".before-profduel"

struct install_options {
    const char *budget;
};

static const struct option install_flags[] = {
    {.name = "budget",
     .type = OPTION_TEXT,
     .offset = offsetof(struct install_options, budget),
     .placeholder = "TIME",
     .check = check_budget_text,
     .help = "Measuring time for each pushed branch, builds aside; 10s if it was never set",
     .example = "20s"},
    {0},
};

/* With `is_list`, the key gains the value unless it has it. */
static int set_git_key(const struct setup *setup, const char *key, const char *value, bool is_list,
                       struct error *err)
{
    const char *const *words = is_list ? GIT_WORDS("config", "--local", "--fixed-value",
                                                   "--replace-all", key, value, value)
                                       : GIT_WORDS("config", "--local", key, value);

    return repo_run(setup->repo, &(struct git_call){.words = words}, NULL, err);
}

/* Asks git itself, for core.hooksPath and linked worktrees. The caller frees `*hook`. */
static int find_hook(const struct setup *setup, char **hook, struct error *err)
{
    const char *const argv[] = {"git", "rev-parse", "--git-path", "hooks", NULL};
    struct process_spec spec = {.argv = argv, .folder = repo_top(setup->repo)};
    AUTO_BUFFER printed = {0};

    /* Not by repo_run(), which points core.hooksPath elsewhere. */
    if (process_run(&spec, 0, &printed, err) < 0)
        return -1;

    AUTO_FREE char *text = buffer_detach(&printed);
    AUTO_FREE char *folder = path_join(repo_top(setup->repo), text_trim(text));

    *hook = path_join(folder, "pre-push");
    return 0;
}

static bool is_ours(const char *hook)
{
    AUTO_BUFFER text = {0};
    struct error ignored;

    return file_read(hook, &text, &ignored) == 0 && strstr(buffer_text(&text), SIGNATURE);
}

static int keep_existing(const struct setup *setup, const char *hook, struct error *err)
{
    AUTO_FREE char *kept = xasprintf("%s" KEPT_SUFFIX, hook);

    if (!setup_has(setup, hook) || is_ours(hook))
        return 0;
    if (setup_has(setup, kept)) {
        error_set(err, "both '%s' and '%s' are other hooks", hook, kept);
        return error_hint(err, "merge the two, or remove the one that is out of date");
    }
    if (rename(hook, kept) < 0)
        return error_errno(err, "cannot rename '%s'", hook);
    console_say("The existing hook is now %s, and still runs first", kept);
    return 0;
}

/* The new hook is whole before the old one moves, so a full disk cannot turn that one off. */
static int write_hook(const struct setup *setup, const char *hook, struct error *err)
{
    const char *script = template_text("hook/pre-push");
    AUTO_FREE char *folder = path_folder(hook);
    AUTO_FREE char *staged = xasprintf("%s.profduel-new", hook);

    if (folder_make(folder, err) < 0 || file_write(staged, script, strlen(script), err) < 0)
        return -1;

    int status = keep_existing(setup, hook, err);

    if (status == 0 && (chmod(staged, 0755) < 0 || rename(staged, hook) < 0))
        status = error_errno(err, "cannot install '%s'", hook);
    if (status < 0)
        unlink(staged);
    return status;
}

/* The path of the config that applies here, from the top. The caller frees `*path`. */
static int find_config(const struct setup *setup, char **path, struct error *err)
{
    struct config *config = NULL;

    if (config_load(&config, NULL, err) < 0)
        return -1;

    AUTO_FREE char *file = config->path ? path_join(config->folder, path_name(config->path)) : NULL;
    const char *inside = file ? text_after(file, repo_top(setup->repo)) : NULL;

    config_free(config);
    if (!inside) {
        error_set(err, "there is no " CONFIG_FILE_NAME " here, so the hook would check nothing");
        return error_hint(err, "run 'profduel init' first, or go to the service's folder");
    }
    *path = xstrdup(inside + strspn(inside, "/"));
    return 0;
}

static int install(struct invocation *call, struct error *err)
{
    const struct install_options *options = call->options;
    AUTO_FREE char *program = path_absolute("/proc/self/exe");
    AUTO_FREE char *config = NULL;
    AUTO_FREE char *hook = NULL;
    AUTO_SETUP setup = {0};

    if (setup_init(&setup, err) < 0 || find_config(&setup, &config, err) < 0 ||
        find_hook(&setup, &hook, err) < 0 || write_hook(&setup, hook, err) < 0)
        return -1;
    if (set_git_key(&setup, "profduel.config", config, true, err) < 0 ||
        set_git_key(&setup, "profduel.program", program, false, err) < 0 ||
        (options->budget &&
         set_git_key(&setup, "profduel.budget", options->budget, false, err) < 0))
        return -1;
    console_say("Installed %s, which checks pushes with %s", hook, config);
    return 0;
}

static int uninstall(UNUSED struct invocation *call, struct error *err)
{
    AUTO_FREE char *hook = NULL;
    AUTO_SETUP setup = {0};

    if (setup_init(&setup, err) < 0 || find_hook(&setup, &hook, err) < 0)
        return -1;
    if (!is_ours(hook))
        return error_set(err, "'%s' is not profduel's hook", hook);

    AUTO_FREE char *kept = xasprintf("%s" KEPT_SUFFIX, hook);
    bool has_kept = setup_has(&setup, kept);

    if ((has_kept ? rename(kept, hook) : unlink(hook)) < 0)
        return error_errno(err, "cannot remove '%s'", hook);
    console_say("%s %s", has_kept ? "Put the earlier hook back as" : "Removed", hook);
    return 0;
}

static const struct command install_command = {
    .name = "install",
    .summary = "Check each branch before git pushes it",
    .description = "Writes a pre-push hook where git looks for hooks, core.hooksPath included. An "
                   "existing hook is kept and runs first.",
    .example = "profduel hook install --budget 20s",
    .options = install_flags,
    .options_size = sizeof(struct install_options),
    .run = install,
};

static const struct command uninstall_command = {
    .name = "uninstall",
    .summary = "Remove the hook, and put an earlier one back",
    .example = "profduel hook uninstall",
    .run = uninstall,
};

const struct command hook_command = {
    .name = "hook",
    .summary = "Install or remove the pre-push hook",
    .subcommands = (const struct command *const[]){&install_command, &uninstall_command, NULL},
};
