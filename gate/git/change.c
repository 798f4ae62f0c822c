#include "gate/git/change.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/function_range.h"
#include "gate/git/internal.h"
#include "gate/git/patch.h"
#include "gate/git/program.h"
#include "gate/git/source_path.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/intern.h"
#include "util/patterns.h"
#include "util/text.h"

/* In a partial clone, blame fetches each old version on its own. */
#define BLAME_TIMEOUT_NS (10 * NS_PER_SECOND)
enum { LARGEST_DIFFED_FILE = 8 << 20 };

/* Remembers one text for each key. */
struct text_cache {
    struct intern_table keys;
    const char **texts;
    size_t capacity;
};

struct change_state {
    struct repo *repo;
    struct commit_id base;
    struct commit_id candidate; /* "" for the working tree */
    struct strlist tracked;
    struct text_cache resolved_paths;
    struct text_cache sources;
    struct arena arena;
};

static const char **text_cache_slot(struct text_cache *cache, const char *key, bool *is_new)
{
    size_t known = cache->keys.count;
    uint32_t number = intern_add_text(&cache->keys, key);

    *is_new = number == known;
    cache->texts = array_reserve(cache->texts, &cache->capacity, number + 1, sizeof(*cache->texts));
    return &cache->texts[number];
}

static void text_cache_release(struct text_cache *cache)
{
    intern_release(&cache->keys);
    free(cache->texts);
}

static int find_tree(git_tree **tree, git_repository *library, const struct commit_id *id)
{
    git_oid oid = commit_id_to_oid(id);
    git_commit *commit = NULL;
    int code = git_commit_lookup(&commit, library, &oid);

    code = code < 0 ? code : git_commit_tree(tree, commit);
    git_commit_free(commit);
    return code;
}

static bool diff_with_library(git_repository *library, const struct commit_id *base,
                              const struct commit_id *candidate, struct buffer *patch)
{
    git_diff_options options;
    git_diff_find_options renames;
    git_tree *old = NULL;
    git_tree *new = NULL;
    git_diff *diff = NULL;
    git_buf text = {0};

    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    git_diff_find_options_init(&renames, GIT_DIFF_FIND_OPTIONS_VERSION);
    options.old_prefix = "a/";
    options.new_prefix = "b/";
    options.max_size = LARGEST_DIFFED_FILE;
    options.ignore_submodules = GIT_SUBMODULE_IGNORE_DIRTY;
    renames.flags = GIT_DIFF_FIND_RENAMES;

    bool is_done =
        find_tree(&old, library, base) == 0 &&
        (candidate ? find_tree(&new, library, candidate) == 0 &&
                         git_diff_tree_to_tree(&diff, library, old, new, &options) == 0
                   : git_diff_tree_to_workdir_with_index(&diff, library, old, &options) == 0) &&
        git_diff_find_similar(diff, &renames) == 0 &&
        git_diff_to_buf(&text, diff, GIT_DIFF_FORMAT_PATCH) == 0;

    if (is_done)
        buffer_add(patch, text.ptr, text.size);
    git_buf_dispose(&text);
    git_diff_free(diff);
    git_tree_free(new);
    git_tree_free(old);
    return is_done;
}

/* libgit2 takes the files that a sparse checkout leaves out for deleted ones. */
static bool may_be_sparse(const struct repo *repo)
{
    AUTO_FREE char *patterns = path_join(repo->git_folder, "info/sparse-checkout");

    return file_exists(patterns);
}

/* Not `git diff`, which rewrites the index and obeys display settings. */
static int read_patch(struct repo *repo, const struct commit_id *base,
                      const struct commit_id *candidate, struct buffer *patch, struct error *err)
{
    struct git_call call = {.words = GIT_WORDS(candidate ? "diff-tree" : "diff-index", "-p", "-M",
                                               "--ignore-submodules=dirty", base->hex,
                                               candidate ? candidate->hex : "--")};

    if (repo->library && !may_be_sparse(repo) &&
        diff_with_library(repo->library, base, candidate, patch))
        return 0;
    return repo_run(repo, &call, patch, err);
}

static int list_tracked(struct change_state *state, struct error *err)
{
    struct git_call call = {.words = GIT_WORDS("ls-files", "-z")};

    if (state->candidate.hex[0])
        return repo_list_files(state->repo, &state->candidate, &state->tracked, err);
    return repo_run_lines(state->repo, &call, &state->tracked, err);
}

int change_load(struct change **out, struct repo *repo, const struct commit_id *base,
                const struct commit_id *candidate, struct error *err)
{
    struct change *change = xcalloc(1, sizeof(*change));
    AUTO_BUFFER patch = {0};

    change->state = xcalloc(1, sizeof(*change->state));
    change->state->repo = repo;
    change->state->base = *base;
    if (candidate)
        change->state->candidate = *candidate;
    if (read_patch(repo, base, candidate, &patch, err) < 0 ||
        list_tracked(change->state, err) < 0) {
        change_free(change);
        return error_wrap(err, "cannot tell what changed since %.*s", SHORT_ID_LENGTH, base->hex);
    }
    patch_parse(buffer_text(&patch), patch.length, &change->state->arena, change);
    *out = change;
    return 0;
}

void change_free(struct change *change)
{
    if (!change)
        return;
    strlist_release(&change->state->tracked);
    text_cache_release(&change->state->resolved_paths);
    text_cache_release(&change->state->sources);
    arena_release(&change->state->arena);
    free(change->state);
    free(change);
}

static const char *match_path(const struct change_state *state, const char *profile_path)
{
    const char *inside = text_after(profile_path, state->repo->top);

    if (!inside || *inside != '/')
        return source_path_match(&state->tracked, profile_path);
    /* A tracked folder is a submodule, whose files only look like ours. */
    for (size_t i = 0; i < state->tracked.count; i++) {
        const char *below = text_after(inside + 1, state->tracked.items[i]);

        if (below && *below == '/')
            return NULL;
    }
    /* The working tree itself may lie under a folder such as "vendor". */
    return source_path_match(&state->tracked, inside);
}

const char *change_resolve_path(struct change *change, const char *profile_path)
{
    bool is_new = false;
    const char **slot = text_cache_slot(&change->state->resolved_paths, profile_path, &is_new);

    if (is_new)
        *slot = match_path(change->state, profile_path);
    return *slot;
}

const struct change_file *change_find_file(const struct change *change, const char *path)
{
    for (size_t i = 0; i < change->file_count; i++)
        if (text_equal(change->files[i].path, path))
            return &change->files[i];
    return NULL;
}

int change_read_base_file(const struct change *change, const char *path, struct buffer *out,
                          struct error *err)
{
    return repo_read_file(change->state->repo, &change->state->base, path, out, err);
}

int change_read_file(const struct change *change, const char *path, struct buffer *out,
                     struct error *err)
{
    const struct change_state *state = change->state;
    AUTO_FREE char *whole = path_join(state->repo->top, path);

    return state->candidate.hex[0] ? repo_read_file(state->repo, &state->candidate, path, out, err)
                                   : file_read(whole, out, err);
}

const char *change_source(struct change *change, const char *path)
{
    struct change_state *state = change->state;
    bool is_new = false;
    const char **slot = text_cache_slot(&state->sources, path, &is_new);

    if (is_new) {
        AUTO_BUFFER text = {0};
        struct error ignored;
        int status = change_read_file(change, path, &text, &ignored);

        *slot = status == 0 ? arena_strdup(&state->arena, buffer_text(&text)) : NULL;
    }
    return *slot;
}

bool change_function_range(struct change *change, const char *path, const char *function,
                           uint32_t start_line, struct line_range *range)
{
    const char *source = change_source(change, path);

    return source && function_range_find(path, source, function, start_line, range);
}

bool path_is_source(const char *path)
{
    static const char *const endings[] = {
        ".c",  ".h",   ".cc",  ".cpp", ".cxx",   ".hh",   ".hpp", ".inc",   ".m",   ".rs",
        ".go", ".zig", ".s",   ".S",   ".swift", ".java", ".kt",  ".scala", ".clj", ".groovy",
        ".js", ".mjs", ".cjs", ".jsx", ".ts",    ".mts",  ".cts", ".tsx",   ".py",  ".pyx",
        ".rb", ".php", ".cs",  ".fs",  ".ex",    ".erl",  ".lua", ".pl",    ".y",   ".l",
    };

    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (text_ends_with(path, endings[i]))
            return true;
    return false;
}

const struct strlist *change_tracked_files(const struct change *change)
{
    return &change->state->tracked;
}

void change_list_sources(const struct change *change, struct strlist *paths)
{
    for (size_t i = 0; i < change->state->tracked.count; i++)
        if (path_is_source(change->state->tracked.items[i]))
            strlist_add(paths, change->state->tracked.items[i]);
}

bool source_line_is_code(const char *path, const char *text, bool *in_comment)
{
    static const char *const hash_is_code[] = {"*.c",  "*.h",  "*.cc",  "*.hh", "*.?pp", "*.?xx",
                                               "*.rs", "*.cs", "*.?js", "*.js", "*.ts",  NULL};
    const char *start = text + strspn(text, " \t{}");

    /* A hunk may start in the middle of a block comment. */
    if (*in_comment || text_starts_with(start, "/*") || text_starts_with(start, "* ") ||
        text_starts_with(start, "*/") || text_starts_with(start, "** ") || text_equal(start, "*")) {
        const char *end = strstr(start, "*/");

        *in_comment = !end && (*in_comment || *start == '/');
        return end && end[strlen("*/") + strspn(end + strlen("*/"), " \t")];
    }
    if (*start == '#')
        return patterns_match(hash_is_code, path);
    return *start && !text_starts_with(start, "//") && !text_starts_with(start, "-- ");
}

struct file_edits change_find_edits(struct change *change, const struct change_file *file,
                                    struct arena *arena)
{
    const char *source = path_is_source(file->path) ? change_source(change, file->path) : NULL;
    AUTO_FREE uint32_t *lines = NULL;
    size_t count = 0, capacity = 0;

    for (const struct change_hunk *hunk = file->hunks; hunk < file->hunks + file->hunk_count;
         hunk++) {
        bool in_comment[2] = {false}, has_removed_code = false;
        uint32_t above = 0;

        /* Removed code counts for the line that replaces it, or else for the one above it. */
        for (size_t i = 0; i <= hunk->line_count; i++) {
            struct change_line line =
                i < hunk->line_count ? hunk->lines[i] : (struct change_line){' ', .text = ""};
            bool was_code =
                line.kind != '+' && source_line_is_code(file->path, line.text, &in_comment[0]);
            bool is_code =
                line.kind != '-' && source_line_is_code(file->path, line.text, &in_comment[1]);

            if (line.kind == '-') {
                has_removed_code |= was_code;
                continue;
            }
            if (has_removed_code || (line.kind == '+' && is_code))
                *ARRAY_PUSH(lines, count, capacity) = line.kind == '+' ? line.new_line : above;
            has_removed_code = false;
            above = line.new_line;
        }
    }
    return source ? function_range_list_edited(file->path, source, lines, count, arena)
                  : (struct file_edits){0};
}

static int blame(struct change_state *state, const char *path, struct line_range lines,
                 struct strlist *report, struct error *err)
{
    AUTO_FREE char *range = xasprintf("-L%u,%u", lines.first, lines.last);
    AUTO_STRLIST operands = {0};
    struct git_call call = {.words =
                                GIT_WORDS("blame", "--incremental", "--ignore-revs-file=", range),
                            .operands = &operands,
                            .timeout_ns = BLAME_TIMEOUT_NS};

    if (state->candidate.hex[0])
        strlist_add(&operands, state->candidate.hex);
    strlist_add(&operands, "--");
    strlist_add(&operands, path);
    return repo_run_lines(state->repo, &call, report, err);
}

static const char *first_value(struct arena *arena, const struct strlist *lines, const char *key)
{
    for (size_t i = 0; i < lines->count; i++)
        if (text_starts_with(lines->items[i], key))
            return arena_strdup(arena, text_after(lines->items[i], key));
    return "";
}

/* Incremental blame reports commits as it walks back, so the newest comes first. */
bool change_last_commit(struct change *change, const char *path, struct line_range lines,
                        struct commit_summary *commit)
{
    struct change_state *state = change->state;
    AUTO_STRLIST report = {0};
    AUTO_STRLIST newest = {0};
    struct commit_id id;
    struct error ignored;

    if (blame(state, path, lines, &report, &ignored) < 0 || report.count == 0 ||
        !commit_id_parse(&id, report.items[0], strcspn(report.items[0], " ")))
        return false;
    if (!id.hex[strspn(id.hex, "0")]) {
        *commit = (struct commit_summary){.author = "", .subject = ""};
        return true;
    }
    /* Where history is cut off, its first commit gets the blame for all that is older. */
    strlist_add(&newest, id.hex);
    if (repo_is_cut_at(state->repo, &newest))
        return false;
    *commit = (struct commit_summary){id, first_value(&state->arena, &report, "author "),
                                      first_value(&state->arena, &report, "summary ")};
    return true;
}
