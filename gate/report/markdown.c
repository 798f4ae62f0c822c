/*
 * Markdown for GitHub, GitLab and Gitea. A backslash stops markup but not a mention or a reference,
 * which forges find in the rendered text. So every word that is not plainly prose becomes a code
 * span, where they find neither.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "gate/report/format.h"
#include "gate/report/renderers.h"
#include "util/text.h"

#define SHORTEST_FENCE 3
#define SHORTEST_COMMIT_REFERENCE 7
#define OPENING_PUNCTUATION "('\""
#define CLOSING_PUNCTUATION ".,;:?)'\""

static size_t longest_backtick_run(const char *text, size_t length)
{
    size_t longest = 0;

    for (size_t i = 0, run = 0; i < length; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        longest = MAX_OF(longest, run);
    }
    return longest;
}

static void add_backticks(struct buffer *out, size_t count)
{
    while (count-- > 0)
        buffer_add_char(out, '`');
}

static void add_code(struct buffer *out, const char *text, size_t length, bool in_table)
{
    size_t inner = longest_backtick_run(text, length);
    const char *padding = inner || !length ? " " : "";

    if (out->length && out->data[out->length - 1] == '`')
        buffer_add_char(out, ' ');
    add_backticks(out, inner + 1);
    buffer_add_text(out, padding);
    for (size_t i = 0; i < length; i++) {
        /* Parsers disagree on whether two backslashes still hide a bar, so they are kept apart. */
        if (in_table && text[i] == '|')
            buffer_add_text(out, i && text[i - 1] == '\\' ? " \\" : "\\");
        buffer_add_char(out, text[i]);
    }
    buffer_add_text(out, padding);
    add_backticks(out, inner + 1);
}

static bool is_prose_byte(const char *word, size_t length, size_t at)
{
    unsigned char byte = (unsigned char)word[at];
    bool before_digit = at + 1 < length && isdigit((unsigned char)word[at + 1]);

    switch (byte) {
    case '%': /* "%1" is a milestone */
        return at + 1 == length;
    case '-': /* "GH-1" is an issue */
        return at == 0 ? before_digit : !before_digit;
    case '+':
        return at == 0 && before_digit;
    case '/': /* "/close" is a quick action */
        return at > 0;
    default:
        return byte >= 0x80 || isalnum(byte) || strchr(".,'", byte);
    }
}

static bool is_prose(const char *word, size_t length)
{
    size_t hex_digits = 0;

    for (size_t i = 0; i < length; i++) {
        if (!is_prose_byte(word, length, i) || strncasecmp(word + i, "www.", 4) == 0)
            return false;
        hex_digits += isxdigit((unsigned char)word[i]) != 0;
    }
    return hex_digits < length || length < SHORTEST_COMMIT_REFERENCE;
}

static void add_word(struct buffer *out, const char *word, size_t length, bool in_table)
{
    size_t start = 0;
    size_t end = length;

    while (start < end && strchr(OPENING_PUNCTUATION, word[start]))
        start++;
    while (end > start && strchr(CLOSING_PUNCTUATION, word[end - 1]))
        end--;
    buffer_add(out, word, start);
    if (is_prose(word + start, end - start))
        buffer_add(out, word + start, end - start);
    else
        add_code(out, word + start, end - start, in_table);
    buffer_add(out, word + end, length - end);
}

static void add_prose(struct buffer *out, const char *text, size_t length, bool in_table)
{
    for (const char *end = text + length; text < end;) {
        const char *space = memchr(text, ' ', (size_t)(end - text));

        add_word(out, text, (size_t)((space ? space : end) - text), in_table);
        if (space)
            buffer_add_char(out, ' ');
        text = space ? space + 1 : end;
    }
}

static void add_inline(struct buffer *out, const char *content, bool in_table)
{
    for (struct span span; inline_next(&content, &span);) {
        switch (span.kind) {
        case SPAN_PLAIN:
            add_prose(out, span.text, span.length, in_table);
            break;
        case SPAN_CODE:
            add_code(out, span.text, span.length, in_table);
            break;
        case SPAN_STRONG:
            buffer_add_text(out, "**");
            add_prose(out, span.text, span.length, in_table);
            buffer_add_text(out, "**");
            break;
        case SPAN_LINK:
            buffer_add_char(out, '[');
            add_prose(out, span.text, span.length, in_table);
            buffer_printf(out, "](%.*s)", (int)span.url_length, span.url);
            break;
        case SPAN_NEXT_CELL:
            buffer_add_text(out, " | ");
            break;
        }
    }
}

static void add_table_rule(struct buffer *out, const char *head)
{
    buffer_add_text(out, "|:--|");
    for (const char *at = head; (at = strchr(at, NEXT_CELL[0])); at++)
        buffer_add_text(out, "--:|");
    buffer_add_char(out, '\n');
}

/* Adds the run of diff lines that starts at `rows`, and gives their number. */
static size_t add_diff(struct buffer *out, const struct document_row *rows, size_t available)
{
    AUTO_BUFFER lines = {0};
    size_t count = 0;

    for (; count < available && rows[count].kind == ROW_DIFF; count++)
        buffer_printf(&lines, "%s\n", rows[count].content);

    size_t fence = MAX_OF(SHORTEST_FENCE, longest_backtick_run(lines.data, lines.length) + 1);

    add_backticks(out, fence);
    buffer_printf(out, "diff\n%s", buffer_text(&lines));
    add_backticks(out, fence);
    buffer_add_char(out, '\n');
    return count;
}

static bool needs_blank_line(enum row_kind previous, enum row_kind next)
{
    bool same_list = previous == ROW_ITEM && next == ROW_ITEM;

    return previous != ROW_HEADLINE && next != ROW_TABLE && !same_list;
}

static void add_row(struct buffer *out, const struct document_row *row)
{
    static const char *const signs[] = {
        [TONE_NEUTRAL] = "", [TONE_BAD] = "❌ ", [TONE_GOOD] = "✅ ", [TONE_DOUBT] = "⚠️ "};
    static const struct {
        const char *before;
        const char *after;
    } frames[] = {
        [ROW_HEADLINE] = {"### ", ""},
        [ROW_PARAGRAPH] = {"", ""},
        [ROW_FINDING] = {"#### ", ""},
        [ROW_ITEM] = {"- ", ""},
        [ROW_WARNING] = {"⚠️ **Warning:** ", ""},
        [ROW_TABLE_HEAD] = {"| ", " |"},
        [ROW_TABLE] = {"| ", " |"},
        [ROW_HUNK] = {"", ""},
        [ROW_FOLD] = {"<details><summary>", "</summary>"},
        [ROW_FOLD_END] = {"</details>", ""},
    };

    buffer_add_text(out, frames[row->kind].before);
    if (row->kind == ROW_HEADLINE)
        buffer_add_text(out, signs[row->tone]);
    add_inline(out, row->content, row->kind == ROW_TABLE || row->kind == ROW_TABLE_HEAD);
    buffer_printf(out, "%s\n", frames[row->kind].after);
    if (row->kind == ROW_TABLE_HEAD)
        add_table_rule(out, row->content);
}

static void add_rows(struct buffer *out, const struct document_row *rows, size_t count)
{
    for (size_t i = 0; i < count;) {
        if (i > 0 && needs_blank_line(rows[i - 1].kind, rows[i].kind))
            buffer_add_char(out, '\n');
        if (rows[i].kind == ROW_DIFF)
            i += add_diff(out, rows + i, count - i);
        else
            add_row(out, &rows[i++]);
    }
}

void markdown_add_rows(const struct document *document, struct buffer *out)
{
    add_rows(out, document->rows, document->row_count);
}

static bool only_introduces(const struct document_row *row)
{
    return row->kind == ROW_FOLD || row->kind == ROW_TABLE_HEAD || row->kind == ROW_HUNK;
}

/* Marks the `wanted` most important rows, less any title that would stand over nothing. */
static void choose_rows(const struct document *document, size_t wanted, bool *is_kept)
{
    bool in_kept_fold = false;

    for (enum priority priority = PRIORITY_VERDICT; priority <= PRIORITY_BACKGROUND; priority++) {
        for (size_t i = 0; i < document->row_count; i++) {
            if (document->rows[i].priority != priority)
                continue;
            is_kept[i] = wanted > 0;
            wanted -= is_kept[i];
        }
    }
    for (size_t i = document->row_count - 1; i-- > 0;)
        if (only_introduces(&document->rows[i]) && !is_kept[i + 1])
            is_kept[i] = false;
    for (size_t i = 0; i < document->row_count; i++) {
        if (document->rows[i].kind == ROW_FOLD)
            in_kept_fold = is_kept[i];
        else if (document->rows[i].kind == ROW_FOLD_END)
            is_kept[i] = in_kept_fold;
    }
}

static void add_shortened(struct buffer *out, const struct document *document, size_t wanted)
{
    AUTO_FREE bool *is_kept = xcalloc(document->row_count, sizeof(*is_kept));
    AUTO_FREE struct document_row *kept = xcalloc(document->row_count, sizeof(*kept));
    size_t count = 0;

    choose_rows(document, wanted, is_kept);
    for (size_t i = 0; i < document->row_count; i++)
        if (is_kept[i])
            kept[count++] = document->rows[i];
    add_rows(out, kept, count);
    buffer_printf(out, "\n_%zu more rows are in the full report._\n", document->row_count - count);
}

/* The most rows that fit; 0 if not even the headline does. */
static size_t rows_that_fit(const struct document *document, size_t size_limit)
{
    size_t fitting = 0;

    for (size_t too_many = document->row_count; fitting + 1 < too_many;) {
        size_t middle = fitting + (too_many - fitting) / 2;
        AUTO_BUFFER attempt = {0};

        add_shortened(&attempt, document, middle);
        if (attempt.length <= size_limit)
            fitting = middle;
        else
            too_many = middle;
    }
    return fitting;
}

void markdown_render(struct document *document, const struct report_style *style,
                     struct buffer *out)
{
    size_t start = out->length;
    enum tone tone = TONE_NEUTRAL;

    document_build(document, false);
    markdown_add_rows(document, out);
    if (!style->size_limit || out->length - start <= style->size_limit)
        return;
    buffer_set_length(out, start);

    size_t fitting = rows_that_fit(document, style->size_limit);

    if (fitting)
        add_shortened(out, document, fitting);
    else
        buffer_printf(out, "%s\n", format_verdict(document, &tone));
}
