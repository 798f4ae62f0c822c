/* Real repositories, cloned in the ways that CI systems do it. */
#include <unistd.h>

#include "gate/git/change.h"
#include "tests/unit/check.h"
#include "util/process.h"
#include "util/scratch.h"
#include "util/text.h"

/* main: start (tag v1), fork, later. feature, from fork: slower (with a trailer), tidy. */
#define MAKE_ORIGIN(init_options)                                                                  \
    "git init -q -b main " init_options " origin; cd origin; mkdir src lib\n"                      \
    "git config uploadpack.allowFilter true\n"                                                     \
    "printf 'int calm(void)\\n{\\n  return 1;\\n}\\nint hot(void)\\n{\\n  return 1;\\n}\\n' "      \
    ">src/a.c; echo lib >lib/b.c; git add .; git commit -qm start; git tag -am v1 v1\n"            \
    "echo fork >note; git add .; git commit -qm fork; git checkout -qb feature\n"                  \
    "sed -i '7s/1/2/' src/a.c; git commit -qam slower -m 'profduel-accept: hot +5% why'\n"         \
    "git rm -q note; echo new >src/new.c; git add .; git commit -qm tidy; git checkout -q main\n"  \
    "echo later >later; git add .; git commit -qm later; cd ..\n"

#define CLONE "git clone -q -b feature \"file://$PWD/origin\" "

static bool edits(struct change *change, const char *function)
{
    struct arena arena = {0};
    struct file_edits found =
        change_find_edits(change, change_find_file(change, "src/a.c"), &arena);
    bool is_edited = false;

    for (size_t i = 0; i < found.function_count; i++)
        is_edited |= strcmp(found.functions[i].name, function) == 0;
    arena_release(&arena);
    return is_edited;
}

static int enter_scratch(void **state)
{
    struct scratch *scratch = NULL;

    assert_succeeds(scratch_new(&scratch, &err));
    *state = scratch;
    return chdir(scratch_path(scratch));
}

static int leave_scratch(void **state)
{
    unsetenv("GIT_DIR");
    unsetenv("GIT_INDEX_FILE");
    scratch_free(*state);
    return chdir("/");
}

/* Fails the test with the script. Returns its output, which the caller frees. */
static char *shell_output(const char *script)
{
    AUTO_FREE char *strict = xasprintf("set -e\n%s", script);
    AUTO_STRLIST environment = {0};
    AUTO_BUFFER out = {0};
    struct error err;

    repo_drop_hook_environment(&environment);
    if (process_run(&(struct process_spec){.script = strict, .environment = &environment}, 0, &out,
                    &err) < 0)
        fail_msg("%s\n%s\n%s", script, err.message, err.output);
    return buffer_detach(&out);
}

static void shell(const char *script)
{
    free(shell_output(script));
}

static void assert_prints(const char *script, const char *expected)
{
    AUTO_FREE char *output = shell_output(script);

    assert_string_equal(text_trim(output), expected);
}

static struct repo *open_clone(void)
{
    struct repo *repo = NULL;

    assert_succeeds(repo_open(&repo, "clone", &err));
    return repo;
}

static struct commit_id resolve(struct repo *repo, const char *revision)
{
    struct commit_id commit;

    assert_succeeds(repo_resolve(repo, revision, &commit, &err));
    return commit;
}

static void check_out(struct repo *repo, const char *revision)
{
    struct commit_id commit = resolve(repo, revision);

    assert_succeeds(repo_checkout(repo, &commit, "private", &err));
}

static void assert_change_is_seen(struct repo *repo, const struct commit_id *base,
                                  const struct commit_id *candidate)
{
    struct change *change = NULL;
    struct commit_summary last;

    assert_succeeds(change_load(&change, repo, base, candidate, &err));
    assert_int_equal(change->file_count, 3);
    assert_string_equal(change_resolve_path(change, "/build/src/a.c"), "src/a.c");
    assert_true(edits(change, "hot"));
    assert_false(edits(change, "calm"));
    assert_true(change_last_commit(change, "src/a.c", (struct line_range){5, 8}, &last));
    assert_string_equal(last.subject, "slower");
    change_free(change);
}

static void walk_the_whole_path(const char *script)
{
    static const char snapshot[] = "cd clone; cksum \"$(git rev-parse --git-path index)\"; "
                                   "git for-each-ref; git worktree list; ls -R; git config -l";
    shell(script);

    AUTO_FREE char *before = shell_output(snapshot);
    struct repo *repo = open_clone();
    AUTO_FREE char *branch = NULL;
    AUTO_STRLIST trailers = {0};
    AUTO_BUFFER note = {0};
    struct commit_id head = resolve(repo, "HEAD");
    struct commit_id base;

    assert_succeeds(repo_default_branch(repo, &branch, &err));

    struct commit_id target = resolve(repo, branch);

    assert_succeeds(repo_merge_base(repo, &target, &head, &base, &err));
    assert_prints("git -C origin rev-parse main~", base.hex);
    assert_succeeds(repo_trailers(repo, &base, &head, "Profduel-Accept", &trailers, &err));
    assert_true(trailers.count == 1 && strlist_has(&trailers, "hot +5% why"));
    assert_succeeds(repo_read_file(repo, &base, "note", &note, &err));
    assert_string_equal(buffer_text(&note), "fork\n");
    assert_fails_with(repo_read_file(repo, &head, "note", &note, &err), "has no file");
    assert_change_is_seen(repo, &base, NULL);
    assert_change_is_seen(repo, &base, &head);
    check_out(repo, base.hex);
    assert_prints("cd private; git status --short; git log -1 --format=%s; cat lib/b.c note",
                  "fork\nlib\nfork");
    repo_free(repo);
    assert_prints(snapshot, text_trim(before));
}

#define CLONE_TEST(name, script)                                                                   \
    static void name(UNUSED void **state)                                                          \
    {                                                                                              \
        walk_the_whole_path(script);                                                               \
    }

CLONE_TEST(works_in_a_full_clone, MAKE_ORIGIN("") CLONE "clone")
CLONE_TEST(works_at_depth_one, MAKE_ORIGIN("") CLONE "--depth 1 clone")
CLONE_TEST(works_without_blobs, MAKE_ORIGIN("") CLONE "--filter=blob:none clone")
CLONE_TEST(works_without_trees, MAKE_ORIGIN("") CLONE "--filter=tree:0 clone")
CLONE_TEST(works_with_a_sparse_index,
           MAKE_ORIGIN("") CLONE "--filter=blob:none --depth 1 --sparse clone\n"
                                 "git -C clone sparse-checkout set --sparse-index src")
CLONE_TEST(works_in_a_linked_worktree,
           MAKE_ORIGIN("") CLONE "--depth 1 first; git -C first worktree add -q --detach ../clone")
CLONE_TEST(works_with_sha256, MAKE_ORIGIN("--object-format=sha256") CLONE "--depth 1 clone")

static void works_with_reftable(UNUSED void **state)
{
    shell("git init -q --ref-format=reftable trial || touch too-old");
    if (file_exists("too-old"))
        skip();
    walk_the_whole_path(MAKE_ORIGIN("") CLONE "--ref-format=reftable clone");
}

static void is_not_misled_by_the_variables_of_a_hook(UNUSED void **state)
{
    setenv("GIT_DIR", "elsewhere/.git", 1);
    setenv("GIT_INDEX_FILE", "elsewhere/index", 1);
    walk_the_whole_path(MAKE_ORIGIN("") CLONE "--depth 1 clone");
}

static void fetches_what_a_revision_needs(UNUSED void **state)
{
    static const char *const rows[][2] = {
        {"HEAD~2", "main~"}, {"v1", "v1^{}"}, {"main", "main"}, {"origin/main^", "main~"}};

    shell(MAKE_ORIGIN(""));
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_FREE char *ask = xasprintf("git -C origin rev-parse '%s'", rows[i][1]);

        shell("rm -rf clone;" CLONE "--depth 1 clone");

        struct repo *repo = open_clone();

        assert_prints(ask, resolve(repo, rows[i][0]).hex);
        repo_free(repo);
    }
}

static void takes_no_trailer_from_behind_a_base_whose_history_is_cut(UNUSED void **state)
{
    shell(
        MAKE_ORIGIN("") "cd origin; git merge -q --no-edit feature; git checkout -qb next feature\n"
                        "git commit -qm next --allow-empty; cd ..\n"
                        "git clone -q -b next --single-branch \"file://$PWD/origin\" clone\n"
                        "git -C clone fetch -q --depth 1 origin main:main");

    struct repo *repo = open_clone();
    struct commit_id base = resolve(repo, "main");
    struct commit_id head = resolve(repo, "HEAD");
    AUTO_STRLIST trailers = {0};

    assert_succeeds(repo_trailers(repo, &base, &head, "Profduel-Accept", &trailers, &err));
    assert_int_equal(trailers.count, 0);
    repo_free(repo);
}

static void names_the_fix_when_history_cannot_be_fetched(UNUSED void **state)
{
    shell(MAKE_ORIGIN("") CLONE "--depth 1 clone; rm -rf origin");

    struct repo *repo = open_clone();
    struct commit_id commit;
    struct error err;

    assert_int_equal(repo_resolve(repo, "HEAD~1", &commit, &err), -1);
    assert_non_null(strstr(err.hint, "fetch-depth: 0"));
    assert_int_equal(repo_resolve(repo, "--upload-pack=x", &commit, &err), -1);
    assert_non_null(strstr(err.message, "is not a revision"));
    repo_free(repo);
}

static void read_through_links(const char *init_flags)
{
    static const char *const linked[] = {"near", "app/up", "chain", "folder/rules"};
    static const char *const broken[][2] = {{"outside", "outside the repository"},
                                            {"absolute", "outside the repository"},
                                            {"loop", "leads back"},
                                            {"dangling", "has no file 'gone'"},
                                            {"ci/rules/more", "has no file"}};
    AUTO_FREE char *script = xasprintf(
        "rm -rf clone; git init -q %s clone; cd clone; mkdir app ci; echo text >ci/rules\n"
        "ln -s ci/rules near; ln -s ../ci/rules app/up; ln -s app/up chain; ln -s ci folder\n"
        "ln -s ../x outside; ln -s /x absolute; ln -s loop loop; ln -s gone dangling\n"
        "git add .; git commit -qm links",
        init_flags);

    shell(script);

    struct repo *repo = open_clone();
    struct commit_id head = resolve(repo, "HEAD");
    AUTO_BUFFER texts = {0};

    for (size_t i = 0; i < ARRAY_LEN(linked); i++)
        assert_succeeds(repo_read_file(repo, &head, linked[i], &texts, &err));
    for (size_t i = 0; i < ARRAY_LEN(broken); i++)
        assert_fails_with(repo_read_file(repo, &head, broken[i][0], &texts, &err), broken[i][1]);
    assert_string_equal(buffer_text(&texts), "text\ntext\ntext\ntext\n");
    repo_free(repo);
}

static void reads_a_file_through_links_with_the_library_or_the_program(UNUSED void **state)
{
    read_through_links("");
    read_through_links("--object-format=sha256");
}

static void updates_a_checkout_so_that_builds_are_incremental(UNUSED void **state)
{
    shell(MAKE_ORIGIN("") CLONE "clone; printf '#!/bin/sh\\ntouch %s/hooked' \"$PWD\" >hook\n"
                                "for h in post-checkout post-index-change; do\n"
                                "install -D hook clone/.git/hooks/$h; done");

    struct repo *repo = open_clone();

    check_out(repo, "v1");
    assert_prints("cd private; git describe; touch -d 2001-01-01 lib/b.c src/a.c a.o", "v1");
    check_out(repo, "feature");
    assert_prints("cd private; find lib src a.o -type f ! -newermt 2002-01-01 | sort",
                  "a.o\nlib/b.c");
    assert_false(file_exists("hooked"));
    repo_free(repo);
}

static void repairs_a_checkout_that_was_killed(UNUSED void **state)
{
    shell(MAKE_ORIGIN("") CLONE "clone");

    struct repo *repo = open_clone();

    check_out(repo, "v1");
    shell("git -C clone rev-parse feature | tr -d '\\n' >private/.git/profduel-unfinished\n"
          "cd private; echo ne >src/new.c; echo half >src/a.c; rm lib/b.c; touch .git/index.lock");
    check_out(repo, "origin/main");
    assert_prints("cd private; git status --short; ls src lib", "lib:\nb.c\n\nsrc:\na.c");
    shell("echo rubbish >private/.git/index");
    check_out(repo, "origin/main");
    assert_prints("git -C private status --short", "");
    repo_free(repo);
}

static void checks_out_submodules_from_the_local_copy_or_their_url(UNUSED void **state)
{
    shell(
        "git init -q dep; cd dep; echo old >f; git add .; git commit -qm old; cd ..\n"
        "git init -q origin; cd origin; git submodule -q add ../dep 'third party/dep'\n"
        "git commit -qm old; cd ../dep; echo new >f; git commit -qam new; cd ../origin\n"
        "git submodule -q update --remote; git commit -qam new; cd ..; git clone -q origin clone");

    struct repo *repo = open_clone();

    check_out(repo, "HEAD");
    assert_prints("cat private/third*/dep/f", "new");
    shell("git -C clone submodule -q update --init; rm -rf dep");
    check_out(repo, "HEAD~");
    assert_prints("cat private/third*/dep/f clone/third*/dep/f; git -C private status --short",
                  "old\nnew");
    repo_free(repo);
}

static void sees_edits_that_are_not_committed(UNUSED void **state)
{
    shell(MAKE_ORIGIN("") CLONE "clone; sed -i 3d clone/src/a.c");

    struct repo *repo = open_clone();
    struct commit_id head = resolve(repo, "HEAD");
    struct change *change = NULL;
    struct commit_summary last;

    assert_succeeds(change_load(&change, repo, &head, NULL, &err));
    assert_true(edits(change, "calm"));
    assert_false(edits(change, "hot"));
    shell("sed -i '1s/int/long/' clone/src/a.c");
    assert_true(change_last_commit(change, "src/a.c", (struct line_range){1, 7}, &last));
    assert_string_equal(last.id.hex, "");
    change_free(change);
    repo_free(repo);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    static const char *const environment[][2] = {
        {"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_ALLOW_PROTOCOL", "file"},
        {"GIT_AUTHOR_NAME", "Test"},        {"GIT_AUTHOR_EMAIL", "test@example.com"},
        {"GIT_COMMITTER_NAME", "Test"},     {"GIT_COMMITTER_EMAIL", "test@example.com"},
    };
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(works_in_a_full_clone),
        IN_SCRATCH(works_at_depth_one),
        IN_SCRATCH(works_without_blobs),
        IN_SCRATCH(works_without_trees),
        IN_SCRATCH(works_with_a_sparse_index),
        IN_SCRATCH(works_in_a_linked_worktree),
        IN_SCRATCH(works_with_sha256),
        IN_SCRATCH(works_with_reftable),
        IN_SCRATCH(is_not_misled_by_the_variables_of_a_hook),
        IN_SCRATCH(fetches_what_a_revision_needs),
        IN_SCRATCH(takes_no_trailer_from_behind_a_base_whose_history_is_cut),
        IN_SCRATCH(names_the_fix_when_history_cannot_be_fetched),
        IN_SCRATCH(reads_a_file_through_links_with_the_library_or_the_program),
        IN_SCRATCH(updates_a_checkout_so_that_builds_are_incremental),
        IN_SCRATCH(repairs_a_checkout_that_was_killed),
        IN_SCRATCH(checks_out_submodules_from_the_local_copy_or_their_url),
        IN_SCRATCH(sees_edits_that_are_not_committed),
    };

    for (size_t i = 0; i < ARRAY_LEN(environment); i++)
        setenv(environment[i][0], environment[i][1], 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
