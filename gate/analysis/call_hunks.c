#include "gate/analysis/call_hunks.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "replay/dependency/protocol/sql.h"
#include "util/intern.h"
#include "util/patterns.h"

enum { MOST_HUNKS = 3, MOST_HUNK_LINES = 24, CONTEXT_LINES = 3 };
enum { SHORTEST_WORD = 3, LONGEST_LINE = 400, TAB_WIDTH = 4 };
/* A word counts by where it comes from, and twice as much in a changed line as around one. */
enum {
    STATEMENT_WEIGHT = 1,
    ROUTE_WEIGHT = 2,
    CAUSE_WEIGHT = 2,
    TABLE_WEIGHT = 3,
    CHANGED_FACTOR = 2
};
#define UNLIKELY_FILE_FACTOR 0.1
#define LEAST_SCORE_SHOWN 0.6 /* of the best one */

static const char *const common_words[] = {"select", "from",  "where", "and", "not", "null", "into",
                                           "value",  "limit", "get",   "api", "the", NULL};
/* What usually causes each kind of finding, in the words of SQL and of the common ORMs. */
static const char repeat_causes[] = "for each map while loop related prefetch preload include "
                                    "eager lazy join batch pipeline mget";
static const char slowness_causes[] = "index key unique like sort";
static const char *const unlikely_files[] = {
    "*.md",      "*.rst",    "*.txt",    "*.har",    "*.lock",   "*-lock.*", "test*/*",
    "*/test*/*", "*_test.*", "*.test.*", "*.spec.*", "*/test_*", NULL};

struct vocabulary {
    struct intern_table words;
    int *weights;
    size_t capacity;
};

/* Git joins edits that are near each other. They are ranked apart, each as a hunk of its own. */
struct ranked_hunk {
    const struct change_file *file;
    struct change_hunk hunk;
    size_t anchor; /* the changed line that scores highest */
    double score;
};

/* Takes the next word of "orderItems" or "order_items" in lower case, without a plural's s. */
static bool take_word(const char **text, struct buffer *word)
{
    const char *at = *text;

    while (*at && !isalpha((unsigned char)*at))
        at++;
    buffer_set_length(word, 0);
    while (isalpha((unsigned char)*at)) {
        buffer_add_char(word, (char)tolower((unsigned char)*at++));
        if (islower((unsigned char)at[-1]) && isupper((unsigned char)*at))
            break;
    }
    if (word->length > SHORTEST_WORD && word->data[word->length - 1] == 's')
        buffer_set_length(word, word->length - 1);
    *text = at;
    return word->length > 0;
}

static void learn_words(struct vocabulary *vocabulary, const char *text, int weight)
{
    AUTO_BUFFER word = {0};

    buffer_reserve(&word, 1);
    while (text && take_word(&text, &word)) {
        size_t count = vocabulary->words.count;

        if (word.length >= SHORTEST_WORD && !patterns_match(common_words, word.data) &&
            intern_add_text(&vocabulary->words, word.data) == count)
            *ARRAY_PUSH(vocabulary->weights, count, vocabulary->capacity) = weight;
    }
}

static void learn_table(struct vocabulary *vocabulary, const char *statement)
{
    AUTO_BUFFER subject = {0};

    sql_add_subject(&subject, statement);
    learn_words(vocabulary, strchr(buffer_text(&subject), ' '), TABLE_WEIGHT);
}

/* Raises each word's score in `best` to what it is worth here, and gives the text's own score. */
static int score_text(const struct vocabulary *vocabulary, const char *text, int factor, int *best)
{
    AUTO_BUFFER word = {0};
    int score = 0;

    buffer_reserve(&word, 1);
    for (const char *at = text; at - text < LONGEST_LINE && take_word(&at, &word);) {
        uint32_t number = intern_find_text(&vocabulary->words, word.data);

        if (number != INTERN_ABSENT && vocabulary->weights) {
            best[number] = MAX_OF(best[number], factor * vocabulary->weights[number]);
            score += vocabulary->weights[number];
        }
    }
    return score;
}

static struct ranked_hunk rank_hunk(const struct vocabulary *vocabulary,
                                    const struct change_file *file, const struct change_hunk *hunk)
{
    AUTO_FREE int *best = xcalloc(vocabulary->words.count + 1, sizeof(*best));
    struct ranked_hunk ranked = {.file = file, .hunk = *hunk, .score = 1};
    int anchor_score = -1;

    score_text(vocabulary, file->path, 1, best);
    for (size_t i = 0; i < hunk->line_count; i++) {
        char kind = hunk->lines[i].kind;
        int score =
            score_text(vocabulary, hunk->lines[i].text, kind == ' ' ? 1 : CHANGED_FACTOR, best);

        /* An added line is a better place to point at than any removed one. */
        score += kind == '+' ? LONGEST_LINE * TABLE_WEIGHT : 0;
        if (kind != ' ' && score > anchor_score) {
            anchor_score = score;
            ranked.anchor = i;
        }
    }
    for (size_t i = 0; i < vocabulary->words.count; i++)
        ranked.score += best[i];
    if (patterns_match(unlikely_files, file->path))
        ranked.score *= UNLIKELY_FILE_FACTOR;
    return ranked;
}

/* Keeps the best few in order. Of equal ones, the earlier stays first. */
static void insert_ranked(struct ranked_hunk best[MOST_HUNKS], struct ranked_hunk ranked)
{
    for (size_t i = 0; i < MOST_HUNKS; i++) {
        if (ranked.score > best[i].score) {
            struct ranked_hunk displaced = best[i];

            best[i] = ranked;
            ranked = displaced;
        }
    }
}

static void rank_edits(const struct vocabulary *vocabulary, const struct change_file *file,
                       const struct change_hunk *hunk, struct ranked_hunk best[MOST_HUNKS])
{
    size_t previous_end = 0;

    for (size_t first = 0; first < hunk->line_count; first++) {
        size_t last = first;

        if (hunk->lines[first].kind == ' ')
            continue;
        for (size_t i = first; i < hunk->line_count && i <= last + CONTEXT_LINES + 1; i++)
            last = hunk->lines[i].kind == ' ' ? last : i;

        size_t start = MAX_OF(previous_end, first - MIN_OF(first, (size_t)CONTEXT_LINES));
        size_t end = MIN_OF(hunk->line_count, last + 1 + CONTEXT_LINES);

        insert_ranked(best, rank_hunk(vocabulary, file,
                                      &(struct change_hunk){hunk->lines + start, end - start}));
        previous_end = last + 1;
        first = last;
    }
}

static const char *expand_tabs(const char *text, struct arena *arena)
{
    AUTO_BUFFER out = {0};

    for (; *text && out.length < LONGEST_LINE; text++)
        buffer_add(&out, *text == '\t' ? "    " : text, *text == '\t' ? TAB_WIDTH : 1);
    return arena_strdup(arena, buffer_text(&out));
}

static struct result_hunk describe_hunk(const struct ranked_hunk *ranked, struct change *change,
                                        struct arena *arena)
{
    size_t count = MIN_OF(ranked->hunk.line_count, (size_t)MOST_HUNK_LINES);
    size_t first =
        MIN_OF(ranked->anchor - MIN_OF(ranked->anchor, count / 2), ranked->hunk.line_count - count);
    uint32_t anchor = ranked->hunk.lines[ranked->anchor].new_line;
    struct result_hunk hunk = {.file = arena_strdup(arena, ranked->file->path),
                               .lines = arena_alloc(arena, count, sizeof(*hunk.lines)),
                               .line_count = count};
    struct commit_summary commit;

    for (size_t i = 0; i < count; i++) {
        const struct change_line *line = &ranked->hunk.lines[first + i];

        hunk.lines[i] = (struct result_line){
            line->kind, line->old_line, line->new_line, expand_tabs(line->text, arena), {NAN, NAN}};
    }
    if (anchor &&
        change_last_commit(change, hunk.file, (struct line_range){anchor, anchor}, &commit)) {
        hunk.commit = arena_strdup(arena, commit.id.hex);
        hunk.author = arena_strdup(arena, commit.author);
        hunk.subject = arena_strdup(arena, commit.subject);
    }
    return hunk;
}

/* A removed line has no number in the candidate, so the one before it stands in. */
static uint32_t line_near_anchor(const struct ranked_hunk *ranked)
{
    size_t at = ranked->anchor;

    while (at > 0 && ranked->hunk.lines[at].new_line == 0)
        at--;
    return ranked->hunk.lines[at].new_line;
}

static void annotate_finding(struct result_finding *finding, struct change *change,
                             struct arena *arena)
{
    struct vocabulary vocabulary = {0};
    struct ranked_hunk best[MOST_HUNKS] = {0};

    learn_table(&vocabulary, finding->calls->usage.statement);
    if (text_equal(finding->measure, "slower") || text_equal(finding->measure, "repeated"))
        learn_words(&vocabulary,
                    text_equal(finding->measure, "slower") ? slowness_causes : repeat_causes,
                    CAUSE_WEIGHT);
    learn_words(&vocabulary, finding->route + strcspn(finding->route, " "), ROUTE_WEIGHT);
    learn_words(&vocabulary, finding->calls->usage.dependency, ROUTE_WEIGHT);
    learn_words(&vocabulary, finding->calls->usage.statement, STATEMENT_WEIGHT);
    for (size_t i = 0; i < change->file_count; i++)
        for (size_t k = 0; k < change->files[i].hunk_count; k++)
            rank_edits(&vocabulary, &change->files[i], &change->files[i].hunks[k], best);
    intern_release(&vocabulary.words);
    free(vocabulary.weights);
    if (!best[0].file)
        return;
    finding->hunks = arena_alloc(arena, MOST_HUNKS, sizeof(*finding->hunks));
    for (size_t i = 0; i < MOST_HUNKS && best[i].score >= LEAST_SCORE_SHOWN * best[0].score; i++)
        finding->hunks[finding->hunk_count++] = describe_hunk(&best[i], change, arena);
    finding->location = (struct code_location){
        .file = finding->hunks[0].file, .line = line_near_anchor(best), .is_in_repository = true};
}

void annotate_call_findings(struct result *result, struct change *change)
{
    for (size_t i = 0; i < result->finding_count; i++)
        if (result->findings[i].calls)
            annotate_finding(&result->findings[i], change, &result->arena);
}
