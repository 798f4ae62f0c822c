#include "gate/analysis/debug_info_hint.h"

#include "profile/identity/name.h"
#include "util/file.h"
#include "util/patterns.h"

/* A launcher, or a shell that starts the program, shows with a function or two. */
enum { FEWEST_FUNCTIONS = 3 };
/* A static library with debug information, or a function of the same name elsewhere, gives a few
 * functions a file. */
#define MOST_WITH_FILE 0.05

static bool is_built_program(const char *module)
{
    static const char *const installed[] = {"[*",      "*.so",  "*.so.*",       "/usr/*", "/bin/*",
                                            "/sbin/*", "/lib*", "/nix/store/*", NULL};

    return *module && !patterns_match(installed, module);
}

void debug_info_hint_add(const struct dataset *dataset, struct strlist *warnings)
{
    const char *program = NULL;
    size_t count = 0;
    size_t with_file = 0;

    for (size_t i = 0; i < dataset->function_count; i++) {
        const struct dataset_function *function = &dataset->functions[i];

        /* The program is then only an interpreter. */
        if (is_script_path(function->file))
            return;
        if (is_built_program(function->module) && function->kind == FUNCTION_NAMED) {
            program = function->module;
            count++;
            with_file += *function->file != 0;
        }
    }
    if (count >= FEWEST_FUNCTIONS && (double)with_file <= MOST_WITH_FILE * (double)count)
        strlist_addf_once(warnings,
                          "'%s' has no debug information, so lines, inlined functions and some "
                          "edits cannot be told. "
                          "Build it with -g, or in Rust with 'debug = true'; that does not slow it",
                          path_name(program));
}
