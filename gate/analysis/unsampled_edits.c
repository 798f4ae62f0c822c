#include "gate/analysis/unsampled_edits.h"

#include "gate/git/function_range.h"
#include "util/text.h"

static bool is_test_file(const char *path)
{
    static const char *const patterns[] = {"*/test/*", "*/tests/*", "*/__tests__/*", "*/test_*",
                                           "*_test.*", "*.test.*",  "*.spec.*"};
    AUTO_FREE char *rooted = xasprintf("/%s", path);

    for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
        if (text_matches(patterns[i], rooted))
            return true;
    return false;
}

/* A class has no samples of its own, so the edited method within it speaks for it. */
static bool holds_named_edit(const struct edited_file *file, struct line_range outer)
{
    for (size_t i = 0; i < file->function_count[SIDE_CANDIDATE]; i++) {
        const struct source_function *inner = &file->functions[SIDE_CANDIDATE][i];

        if (*inner->name && inner->lines.first > outer.first && inner->lines.last <= outer.last)
            return true;
    }
    return false;
}

void unsampled_edits_describe(const struct change_record *change, const struct dataset *dataset,
                              const struct function_facts *facts, struct result *result)
{
    AUTO_STRLIST known = {0};

    for (size_t i = 0; i < dataset->function_count; i++)
        if (facts[i].edit == EDIT_FUNCTION)
            strlist_take(&known, source_name_of(dataset->functions[i].name));
    for (size_t i = 0; change && i < change->edit_count; i++) {
        const struct edited_file *file = &change->edits[i];

        for (size_t k = 0; k < file->function_count[SIDE_CANDIDATE]; k++) {
            const char *name = file->functions[SIDE_CANDIDATE][k].name;

            if (!*name || strlist_has(&known, name) || is_test_file(file->path) ||
                holds_named_edit(file, file->functions[SIDE_CANDIDATE][k].lines))
                continue;
            strlist_add(&known, name);
            result_add_unmeasured(
                result, (struct unmeasured){"function", name,
                                            "it is edited, and has no samples: the replay never "
                                            "reached it, or it costs next to nothing"});
        }
    }
}
