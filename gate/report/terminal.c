/* The report for a terminal or a CI log. Words carry the verdict, and colour only repeats it. */
#include <stdlib.h>
#include <string.h>

#include "gate/report/renderers.h"
#include "util/text.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define RESET "\033[0m"
#define MOST_COLUMNS 8
#define COLUMN_GAP 2
#define NARROWEST_NAME_COLUMN 12
#define INDENT 2

static const char *const tone_colors[] = {[TONE_NEUTRAL] = "",
                                          [TONE_BAD] = "\033[31m",
                                          [TONE_GOOD] = "\033[32m",
                                          [TONE_DOUBT] = "\033[33m"};

struct page {
    struct buffer *out;
    const struct report_style *style;
    size_t column;
    bool in_fold;
};

static void add_spaces(struct page *page, size_t count)
{
    buffer_printf(page->out, "%*s", (int)count, "");
    page->column += count;
}

static void end_line(struct page *page)
{
    struct buffer *out = page->out;

    while (out->length && out->data[out->length - 1] == ' ')
        buffer_set_length(out, out->length - 1);
    buffer_add_char(out, '\n');
    page->column = 0;
}

/* Wrapping may bring any word to the start of a line, so each is made safe where it lands. */
static void add_text(struct page *page, const char *color, const char *text, size_t length)
{
    bool is_colored = page->style->color && *color && length;

    buffer_add_text(page->out, is_colored ? color : "");
    text_add_printable(page->out, text, length);
    buffer_add_text(page->out, is_colored ? RESET : "");
    page->column += inline_width(text, length);
}

static void add_clipped(struct page *page, const char *color, const char *text, size_t columns)
{
    size_t length = strlen(text);

    if (inline_width(text, length) <= columns) {
        add_text(page, color, text, length);
        return;
    }
    add_text(page, color, text, inline_fit(text, length, columns - 1));
    add_text(page, color, "…", strlen("…"));
}

/* Code is never broken, so that a name or a command can be copied. */
static size_t word_length(const struct span *span, size_t at)
{
    const char *space = memchr(span->text + at, ' ', span->length - at);

    return span->kind == SPAN_CODE || !space ? span->length - at
                                             : (size_t)(space - span->text) - at;
}

/* The columns of the word at `at`, including any spans that follow it without a space. */
static size_t unbroken_columns(struct span span, size_t at, const char *rest)
{
    size_t columns = 0;

    do {
        size_t length = word_length(&span, at);

        columns += inline_width(span.text + at, length);
        if (at + length < span.length)
            break;
        at = 0;
    } while (inline_next(&rest, &span));
    return columns;
}

static void add_span(struct page *page, const char *color, const struct span *span,
                     const char *rest, size_t indent)
{
    size_t width = page->style->width;

    for (size_t at = 0; at < span->length;) {
        size_t length = word_length(span, at);
        bool may_break = page->column > indent && page->out->data[page->out->length - 1] == ' ';

        if (width && length && may_break &&
            page->column + unbroken_columns(*span, at, rest) > width) {
            end_line(page);
            add_spaces(page, indent);
        }
        add_text(page, color, span->text + at, length);
        at += length;
        if (at++ < span->length)
            add_spaces(page, 1);
    }
}

static void add_wrapped(struct page *page, const char *color, const char *content, size_t indent)
{
    static const char *const span_colors[] = {[SPAN_PLAIN] = "",
                                              [SPAN_CODE] = CYAN,
                                              [SPAN_STRONG] = BOLD,
                                              [SPAN_LINK] = CYAN,
                                              [SPAN_NEXT_CELL] = ""};

    for (struct span span; inline_next(&content, &span);)
        add_span(page, *color ? color : span_colors[span.kind], &span, content, indent);
    end_line(page);
}

static void split_cells(const char *content, struct strlist *cells)
{
    AUTO_FREE char *copy = xstrdup(content);
    char *rest = copy;

    do
        strlist_take(cells, inline_plain(strsep(&rest, NEXT_CELL)));
    while (rest && cells->count < MOST_COLUMNS);
}

/* The first column, which holds names, gives way if the table is too wide. */
static void measure_table(const struct page *page, const struct document_row *rows, size_t count,
                          size_t widths[MOST_COLUMNS])
{
    size_t others = INDENT;

    for (size_t i = 0; i < count; i++) {
        AUTO_STRLIST cells = {0};

        split_cells(rows[i].content, &cells);
        for (size_t c = 0; c < cells.count; c++)
            widths[c] = MAX_OF(widths[c], inline_width(cells.items[c], strlen(cells.items[c])));
    }
    for (size_t c = 1; c < MOST_COLUMNS && widths[c]; c++)
        others += COLUMN_GAP + widths[c];
    if (page->style->width)
        widths[0] =
            MIN_OF(widths[0], MAX_OF(page->style->width, others + NARROWEST_NAME_COLUMN) - others);
}

/* Adds the table whose head is the first row, and gives the number of its rows. */
static size_t add_table(struct page *page, const struct document_row *rows, size_t available)
{
    size_t widths[MOST_COLUMNS] = {0};
    size_t count = 1;

    while (count < available && rows[count].kind == ROW_TABLE)
        count++;
    measure_table(page, rows, count, widths);
    for (size_t i = 0; i < count; i++) {
        const char *color = i == 0 ? DIM : "";
        size_t edge = INDENT + widths[0];
        AUTO_STRLIST cells = {0};

        split_cells(rows[i].content, &cells);
        add_spaces(page, INDENT);
        add_clipped(page, color, cells.items[0], widths[0]);
        for (size_t c = 1; c < cells.count; c++) {
            size_t length = strlen(cells.items[c]);
            size_t used = page->column + inline_width(cells.items[c], length);

            edge += COLUMN_GAP + widths[c];
            add_spaces(page, edge - MIN_OF(edge, used));
            add_text(page, color, cells.items[c], length);
        }
        end_line(page);
    }
    return count;
}

static void add_row(struct page *page, const struct document_row *row)
{
    AUTO_FREE char *heading_color = xasprintf(BOLD "%s", tone_colors[row->tone]);
    size_t width = page->style->width;

    page->in_fold = row->kind == ROW_FOLD || (page->in_fold && row->kind != ROW_FOLD_END);
    switch (row->kind) {
    case ROW_HEADLINE:
    case ROW_FINDING:
    case ROW_FOLD:
        add_wrapped(page, heading_color, row->content, INDENT);
        break;
    case ROW_WARNING:
        add_text(page, tone_colors[TONE_DOUBT], "warning:", strlen("warning:"));
        add_spaces(page, 1);
        add_wrapped(page, "", row->content, INDENT);
        break;
    case ROW_ITEM:
    case ROW_HUNK:
        add_spaces(page, INDENT);
        add_wrapped(page, "", row->content, 2 * INDENT);
        break;
    case ROW_DIFF:
        add_spaces(page, INDENT);
        add_clipped(page, tone_colors[row->tone], row->content, width ? width - INDENT : SIZE_MAX);
        end_line(page);
        break;
    case ROW_PARAGRAPH:
        add_spaces(page, page->in_fold ? INDENT : 0);
        add_wrapped(page, "", row->content, page->column);
        break;
    default:
        break;
    }
}

static bool needs_blank_line(enum row_kind previous, enum row_kind next)
{
    if (next == ROW_FINDING || next == ROW_FOLD || next == ROW_HUNK)
        return true;
    if (next == ROW_WARNING)
        return previous != next;
    if (next == ROW_PARAGRAPH || next == ROW_TABLE_HEAD)
        return previous != ROW_HEADLINE && previous != ROW_FOLD && previous != next;
    return false;
}

void terminal_add_rows(const struct document *document, const struct report_style *style,
                       struct buffer *out)
{
    struct page page = {.out = out, .style = style};

    for (size_t i = 0; i < document->row_count;) {
        const struct document_row *row = &document->rows[i];

        if (i > 0 && needs_blank_line(row[-1].kind, row->kind))
            end_line(&page);
        if (row->kind == ROW_TABLE_HEAD) {
            i += add_table(&page, row, document->row_count - i);
        } else {
            add_row(&page, row);
            i++;
        }
    }
}

void terminal_render(struct document *document, const struct report_style *style,
                     struct buffer *out)
{
    document_build(document, false);
    terminal_add_rows(document, style, out);
}
