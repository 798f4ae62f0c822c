#include "gate/check/identical_builds.h"

#include "util/text.h"

static bool edits_code(const struct change *change)
{
    static const char *const endings[] = {
        ".c",  ".h",     ".cc", ".cpp", ".cxx", ".hpp", ".rs", ".go", ".zig", ".java",
        ".kt", ".scala", ".js", ".mjs", ".cjs", ".ts",  ".py", ".rb", ".php", ".cs",
    };

    for (size_t i = 0; change && i < change->file_count; i++)
        for (size_t e = 0; e < ARRAY_LEN(endings); e++)
            if (text_ends_with(change->files[i].path, endings[e]))
                return true;
    return false;
}

static bool lists_are_equal(const struct strlist *a, const struct strlist *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!strlist_has(b, a->items[i]))
            return false;
    return a->count == b->count && a->count > 0;
}

static bool runs_file(const struct profile *profile, const char *path)
{
    for (size_t i = 0; i < profile->function_count; i++)
        if (text_equal(profile->functions[i].file, path))
            return true;
    return false;
}

/* Each side has a tree of its own, so a changed script must be at two paths. */
static bool share_changed_script(struct change *change, const struct profile *base,
                                 const struct profile *candidate)
{
    for (size_t i = 0; i < candidate->function_count; i++) {
        const char *path = candidate->functions[i].file;
        const char *tracked = path[0] == '/' ? change_resolve_path(change, path) : NULL;

        if (tracked && change_find_file(change, tracked) && runs_file(base, path))
            return true;
    }
    return false;
}

bool same_files_ran(const struct experiment *experiment,
                    const struct round_result outcomes[SIDE_COUNT])
{
    const struct round_result *base = &outcomes[SIDE_BASELINE];
    const struct round_result *candidate = &outcomes[SIDE_CANDIDATE];
    const struct runtime *runtime = experiment->found.runtime;
    struct change *change = experiment->check->change;

    if (experiment->check->options->calibrate || !base->windows.count || !edits_code(change))
        return false;
    if (!runtime->sampler && !runtime->recipe)
        return lists_are_equal(&base->binaries, &candidate->binaries);
    if (base->archives.count)
        return lists_are_equal(&base->archives, &candidate->archives);
    /* In containers, one path may well be two files. */
    return !experiment->services[SIDE_CANDIDATE].pid_command &&
           share_changed_script(change, base->windows.items[0], candidate->windows.items[0]);
}
