/* A real repository, and profiles whose cost on each line is known. */
#include "tests/unit/check.h"

#include "gate/analysis/annotate.h"
#include "gate/analysis/debug_info_hint.h"
#include "gate/analysis/locations.h"
#include "gate/result/result_json.h"
#include "profile/format/format.h"
#include "util/process.h"
#include "util/scratch.h"

#define REQUESTS 10

/* The second commit renames the file, shifts `work` down by one line, and adds a call to it. */
static const char history[] =
    "unset GIT_DIR GIT_INDEX_FILE; export GIT_CONFIG_GLOBAL=/dev/null\n"
    "export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.com\n"
    "export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.com\n"
    "set -e; git init -q .; mkdir src\n"
    "printf 'void work(void)\\n{\\n\\tparse();\\n\\tanswer();\\n}\\n' >src/old.c\n"
    "printf 'void idle(void)\\n{\\n\\t;\\n\\t;\\n\\t;\\n\\t;\\n\\tspin();\\n}\\n' >src/idle.c\n"
    "printf 'void answer(void)\\n{\\n\\tsend();\\n}\\n' >src/answer.c\n"
    "printf 'void tidy(void)\\n{\\n\\t;\\n\\t;\\n\\t;\\n\\t;\\n\\t;\\n\\t;\\n\\t;\\n}\\n' "
    ">src/tidy.c\n"
    "echo Hello >README.md\n"
    "git add .; git commit -qm Start; git mv src/old.c src/new.c\n"
    "printf '\\nvoid work(void)\\n{\\n\\tparse();\\n\\tsort();\\n\\tanswer();\\n}\\n' >src/new.c\n"
    "printf 'void idle(void)\\n{\\n\\tnap();\\n\\t;\\n\\t;\\n\\t;\\n\\t;\\n\\tspin();\\n}\\n' "
    ">src/idle.c\n"
    "printf 'void answer(void)\\n{\\n\\tflush();\\n\\tsend();\\n}\\n' >src/answer.c\n"
    "sed -i '2a /* One,\\n   two. */\n9a // Three.\\n\\tsweep();' src/tidy.c; echo Bye >README.md\n"
    "git commit -qam 'Sort first'\n";

struct stack {
    struct {
        const char *function, *file;
        uint32_t line;
    } frames[2];
    double nanoseconds;
};

static const struct stack stacks[SIDE_COUNT][4] = {
    {{{{"work", "/cache/base/src/old.c", 3}}, 100}, {{{"work", "/cache/base/src/old.c", 4}}, 200}},
    {{{{"work", "/build/src/new.c", 4}}, 110},
     {{{"work", "/build/src/new.c", 5}, {"work", "/build/src/new.c", 5}}, 500},
     {{{"work", "/build/src/new.c", 6}, {"answer", "/build/src/answer.c", 3}}, 230},
     {{{"idle", "/build/src/idle.c", 8}}, 900}},
};

struct world {
    struct scratch *scratch;
    struct repo *repo;
    struct change *change;
    struct measurement measurement;
};

static void save_side(struct world *world, enum side side)
{
    AUTO_FREE char *path = xasprintf("%s/.git/%d.pb.gz", scratch_path(world->scratch), side);
    struct profile *profile = profile_new();

    profile_add_type(profile, "cpu", "nanoseconds");
    profile->origin.requests = REQUESTS;
    for (size_t i = 0; i < ARRAY_LEN(stacks[side]) && stacks[side][i].nanoseconds > 0; i++) {
        const struct stack *stack = &stacks[side][i];
        uint32_t frames[ARRAY_LEN(stack->frames)];
        size_t depth = 0;

        for (; depth < ARRAY_LEN(frames) && stack->frames[depth].function; depth++) {
            struct profile_function function = {stack->frames[depth].function,
                                                stack->frames[depth].file};

            frames[depth] = profile_add_frame(
                profile, (struct profile_frame){profile_add_function(profile, &function),
                                                stack->frames[depth].line});
        }
        *profile_add_sample(profile, frames, depth, 0) = stack->nanoseconds;
    }
    assert_succeeds(profile_save(profile, path, &err));
    strlist_add(&world->measurement.replicates[side], path);
    profile_free(profile);
}

static int set_up(void **state)
{
    struct world *world = xcalloc(1, sizeof(*world));
    struct commit_id base;
    struct commit_id head;

    assert_succeeds(scratch_new(&world->scratch, &err));

    struct process_spec git = {.script = history, .folder = scratch_path(world->scratch)};

    assert_succeeds(process_run(&git, 0, NULL, &err));
    assert_succeeds(repo_open(&world->repo, git.folder, &err));
    assert_succeeds(repo_resolve(world->repo, "HEAD~", &base, &err));
    assert_succeeds(repo_resolve(world->repo, "HEAD", &head, &err));
    assert_succeeds(change_load(&world->change, world->repo, &base, &head, &err));
    save_side(world, SIDE_BASELINE);
    save_side(world, SIDE_CANDIDATE);
    *state = world;
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;

    strlist_release(&world->measurement.replicates[SIDE_BASELINE]);
    strlist_release(&world->measurement.replicates[SIDE_CANDIDATE]);
    change_free(world->change);
    repo_free(world->repo);
    scratch_free(world->scratch);
    free(world);
    return 0;
}

/* The caller owns the annotated finding. */
static json_t *annotated_as(struct world *world, struct result_finding finding)
{
    AUTO_RESULT result;

    result_init(&result);
    finding.estimate.candidate = 100;
    result_add_finding(&result, finding);
    *ARRAY_PUSH(result.measures, result.measure_count, result.measure_capacity) =
        (struct result_measure){.type = "cpu", .unit = "nanoseconds", .per = "request"};
    locations_make_relative(&result, &(struct change_record){0}, world->change);
    assert_succeeds(annotate_result(&result, world->change, &world->measurement, &err));

    json_auto_t *document = result_to_json(&result);

    return json_incref(json_array_get(json_object_get(document, "findings"), 0));
}

static json_t *annotated(struct world *world, const char *function, const char *file)
{
    struct result_finding finding = result_finding_new(FINDING_REGRESSION, "cpu", "self");

    finding.location = (struct code_location){function, file};
    return annotated_as(world, finding);
}

static const json_t *hunk_of(const json_t *finding, size_t index)
{
    return json_array_get(json_object_get(finding, "hunks"), index);
}

static const json_t *line_of(const json_t *finding, size_t index)
{
    return json_array_get(json_object_get(hunk_of(finding, 0), "lines"), index);
}

static void lines_get_their_cost_per_request_across_a_rename_and_a_shift(void **state)
{
    json_t *finding = annotated(*state, "work", "/build/src/new.c");

    assert_string_equal(json_get_text(line_of(finding, 3), "text"), "    parse();");
    assert_float_equal(json_get_number(line_of(finding, 3), "before"), 10, 1e-6);
    assert_float_equal(json_get_number(line_of(finding, 3), "after"), 11, 1e-6);
    assert_true(json_is_null(json_object_get(line_of(finding, 4), "before")));
    assert_float_equal(json_get_number(line_of(finding, 4), "after"), 50, 1e-6);
    assert_float_equal(json_get_number(line_of(finding, 5), "before"), 20, 1e-6);
    assert_float_equal(json_get_number(line_of(finding, 5), "after"), 23, 1e-6);
    json_decref(finding);
}

static void the_finding_points_at_the_costly_line_and_its_commit(void **state)
{
    json_t *finding = annotated(*state, "work", "/build/src/new.c");

    assert_string_equal(json_get_text(finding, "file"), "src/new.c");
    assert_true(json_get_flag(finding, "in_repository"));
    assert_int_equal(json_get_number(finding, "line"), 5);
    assert_string_equal(json_get_text(json_object_get(hunk_of(finding, 0), "commit"), "subject"),
                        "Sort first");
    json_decref(finding);
}

static void a_changed_callee_is_shown_and_an_unrelated_hunk_is_not(void **state)
{
    json_t *finding = annotated(*state, "work", "/build/src/new.c");

    assert_string_equal(json_get_text(hunk_of(finding, 1), "file"), "src/answer.c");
    assert_null(hunk_of(finding, 2));
    json_decref(finding);
}

static void a_function_without_a_file_is_found_by_name(void **state)
{
    json_t *finding = annotated(*state, "idle", NULL);

    assert_string_equal(json_get_text(finding, "file"), "src/idle.c");
    assert_int_equal(json_get_number(finding, "line"), 3);
    json_decref(finding);
}

static void a_hunk_goes_on_to_the_unchanged_line_where_the_cost_lands(void **state)
{
    json_t *finding = annotated(*state, "idle", "/build/src/idle.c");

    assert_string_equal(json_get_text(line_of(finding, 7), "text"), "    spin();");
    assert_int_equal(json_get_number(line_of(finding, 7), "old"), 7);
    assert_float_equal(json_get_number(line_of(finding, 7), "after"), 90, 1e-6);
    assert_null(line_of(finding, 8));
    json_decref(finding);
}

static void a_comment_gets_no_hunk_and_no_blame(void **state)
{
    json_t *finding = annotated(*state, "tidy", "/build/src/tidy.c");

    assert_int_equal(json_get_number(finding, "line"), 13);
    assert_non_null(hunk_of(finding, 0));
    assert_null(hunk_of(finding, 1));
    json_decref(finding);
}

static void a_route_with_no_function_to_blame_gets_the_edits(void **state)
{
    struct result_finding slower = result_finding_new(FINDING_REGRESSION, "latency", "median");

    slower.route = "GET /";

    json_t *finding = annotated_as(*state, slower);

    for (size_t i = 0; i < 3; i++)
        assert_non_null(strstr(json_get_text(hunk_of(finding, i), "file"), "src/"));
    assert_null(json_get_text(finding, "file"));
    json_decref(finding);
}

static void a_library_function_keeps_its_path(void **state)
{
    json_t *finding = annotated(*state, "qsort", "/usr/src/glibc/qsort.c");

    assert_string_equal(json_get_text(finding, "file"), "/usr/src/glibc/qsort.c");
    assert_false(json_get_flag(finding, "in_repository"));
    assert_null(hunk_of(finding, 0));
    json_decref(finding);
}

static void only_a_built_program_without_files_is_told_to_use_g(UNUSED void **state)
{
    static const struct {
        const char *label, *module;
        struct dataset_function other;
        size_t warnings;
    } rows[] = {
        {"libc has files", "/work/app", {"memcpy", "string/memcpy.c", "/usr/lib/libc.so.6"}, 1},
        {"the program has files", "/work/app", {"run", "src/run.c", "/work/app"}, 0},
        {"an interpreter", "/opt/node/bin/node", {"handle", "/work/app.js", ""}, 0},
        {"an installed program", "/usr/sbin/nginx", {"[kernel]", "", ""}, 0},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        struct dataset_function functions[] = {{"main", "", rows[i].module},
                                               {"parse", "", rows[i].module},
                                               {"send", "", rows[i].module},
                                               rows[i].other};
        AUTO_STRLIST warnings = {0};

        debug_info_hint_add(
            &(struct dataset){.functions = functions, .function_count = ARRAY_LEN(functions)},
            &warnings);
        if (warnings.count != rows[i].warnings)
            fail_msg("%s: %zu warnings", rows[i].label, warnings.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_get_their_cost_per_request_across_a_rename_and_a_shift),
        cmocka_unit_test(the_finding_points_at_the_costly_line_and_its_commit),
        cmocka_unit_test(a_changed_callee_is_shown_and_an_unrelated_hunk_is_not),
        cmocka_unit_test(a_function_without_a_file_is_found_by_name),
        cmocka_unit_test(a_hunk_goes_on_to_the_unchanged_line_where_the_cost_lands),
        cmocka_unit_test(a_comment_gets_no_hunk_and_no_blame),
        cmocka_unit_test(a_route_with_no_function_to_blame_gets_the_edits),
        cmocka_unit_test(a_library_function_keeps_its_path),
        cmocka_unit_test(only_a_built_program_without_files_is_told_to_use_g),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
