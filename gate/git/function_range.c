#include "gate/git/function_range.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Bytes from a function's name to its body. */
enum { LONGEST_HEADING = 2000 };

struct blanked_source {
    char *code; /* the source, with comments and strings blanked */
    bool by_indentation;
};

static const char *const indented_languages[] = {".py", ".pyx", ".rb", ".ex", ".exs"};
static const char *const defining_words[] = {"def", "defp",     "func", "fn",
                                             "fun", "function", "class"};
static const char *const calling_words[] = {"if",   "while", "for",   "switch", "return", "match",
                                            "else", "range", "await", "new",    "in",     "case"};

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static const char *past(const char *at, const char *closer)
{
    const char *end = strstr(at, closer);

    return end ? end + strlen(closer) : at + strlen(at);
}

/* A lone quote, such as that of a Rust lifetime, opens nothing. */
static const char *past_quoted(const char *start, bool has_lifetimes)
{
    if (has_lifetimes && *start == '\'' && start[1] != '\\' && (!start[1] || start[2] != '\''))
        return start;
    for (const char *at = start + 1; *at && *at != '\n'; at++) {
        if (*at == *start)
            return at + 1;
        at += *at == '\\' && at[1];
    }
    return start;
}

/* The end of the comment or string that starts here, else `at`. */
static const char *past_non_code(const char *at, bool by_indentation, bool has_lifetimes)
{
    if (text_starts_with(at, by_indentation ? "#" : "//"))
        return at + strcspn(at, "\n");
    if (!by_indentation && text_starts_with(at, "/*"))
        return past(at + 2, "*/");
    if (text_starts_with(at, "\"\"\"") || text_starts_with(at, "'''"))
        return past(at + 3, *at == '"' ? "\"\"\"" : "'''");
    if (*at == '`')
        return past(at + 1, "`");
    return *at == '"' || *at == '\'' ? past_quoted(at, has_lifetimes) : at;
}

static struct blanked_source blank_non_code(const char *path, const char *source)
{
    struct blanked_source blanked = {.code = xstrdup(source)};
    bool has_lifetimes = text_ends_with(path, ".rs");

    for (size_t i = 0; i < ARRAY_LEN(indented_languages); i++)
        blanked.by_indentation |= text_ends_with(path, indented_languages[i]);
    for (const char *at = source; *at;) {
        const char *end = past_non_code(at, blanked.by_indentation, has_lifetimes);

        for (const char *blank = at; blank < end; blank++)
            if (*blank != '\n')
                blanked.code[blank - source] = ' ';
        at = end > at ? end : at + 1;
    }
    return blanked;
}

/* The parts of a name outside brackets: "pkg.(*T).Run[...].func1" has pkg, T, Run and func1. */
static void split_name(const char *function, struct strlist *parts)
{
    int depth = 0;

    for (const char *at = function; *at;) {
        bool is_receiver = at - function >= 2 && text_starts_with(at - 2, "(*");
        size_t length = 0;

        while (is_word_char(at[length]) && at[length] != '$')
            length++;
        if (length && depth == is_receiver)
            strlist_take(parts, xstrndup(at, length));
        depth += (strchr("(<[{", *at) != NULL) - (depth && strchr(")>]}", *at));
        at += length ? length : 1;
    }
}

/* Parts that a compiler adds for closures and specialised copies. */
static bool is_generated(const char *part)
{
    static const char *const stems[] = {"",     "func", "gowrap", "deferwrap", "constprop", "isra",
                                        "part", "cold", "const",  "operator",  "anonymous"};
    size_t length = strlen(part);

    while (length && isdigit((unsigned char)part[length - 1]))
        length--;
    for (size_t i = 0; i < ARRAY_LEN(stems); i++)
        if (strlen(stems[i]) == length && strncmp(part, stems[i], length) == 0)
            return true;
    return false;
}

static const char *line_start(const char *code, const char *at)
{
    const char *end = memrchr(code, '\n', (size_t)(at - code));

    return end ? end + 1 : code;
}

static const char *find_word(const char *from, const char *end, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = from; (at = memmem(at, (size_t)(end - at), word, length)); at++)
        if ((at == from || !is_word_char(at[-1])) && !is_word_char(at[length]))
            return at;
    return NULL;
}

static bool has_any_word(const char *from, const char *end, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (find_word(from, end, words[i]))
            return true;
    return false;
}

static const char *past_group(const char *at)
{
    int depth = 0;

    do
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    while (*++at && depth > 0);
    return at;
}

/* The brace that opens the body of what is declared from here on, or NULL. */
static const char *find_body(const char *start)
{
    for (const char *at = start; *at && at - start < LONGEST_HEADING;) {
        if (strchr(";)]}", *at) || text_starts_with(at, "\n\n"))
            return NULL;
        /* Go's "interface{}" is a type. */
        if (*at == '{' && !(at > start && at[-1] == 'e' && at[1] == '}'))
            return at;
        at = strchr("([{", *at) ? past_group(at) : at + 1;
    }
    return NULL;
}

static bool is_assigned_function(const char *after)
{
    const char *end = after + strcspn(after, "\n");

    return (*after == '=' || *after == ':') &&
           (memmem(after, (size_t)(end - after), "=>", 2) || find_word(after, end, "function"));
}

/* As a return type does. Go's receiver, which comes straight after the keyword, is no such list. */
static bool follows_parameters(const char *start, const char *name)
{
    const char *keyword_end = start;

    for (size_t i = 0; i < ARRAY_LEN(defining_words); i++)
        for (const char *at = start; (at = find_word(at, name, defining_words[i]));) {
            at += strlen(defining_words[i]);
            keyword_end = MAX_OF(keyword_end, at);
        }

    const char *next = keyword_end + strspn(keyword_end, " \t");

    next = *next == '(' ? past_group(next) : next;
    return next < name && memchr(next, '(', (size_t)(name - next));
}

/* "new", "match" and "range" are keywords in some languages, and names after a type or "fn". */
static bool is_keyword(const char *start, const char *name, const char *after)
{
    static const char *const names[] = {"new", "match", "range"};
    const char *before = name;

    while (before > start && isspace((unsigned char)before[-1]))
        before--;
    if (before > start && (is_word_char(before[-1]) || before[-1] == '*') &&
        has_any_word(name, after, names, ARRAY_LEN(names)))
        return false;
    return has_any_word(name, after, calling_words, ARRAY_LEN(calling_words));
}

static bool is_definition(const struct blanked_source *blanked, const char *name, size_t length)
{
    const char *start = line_start(blanked->code, name);
    const char *after = name + length + strspn(name + length, " \t");
    size_t before = (size_t)(name - start);
    int open = 0;

    if (before > LONGEST_HEADING || is_keyword(start, name, after))
        return false;
    for (const char *at = start; at < name; at++)
        open += (strchr("({", *at) != NULL) - (strchr(")}", *at) != NULL);
    if (open <= 0 && has_any_word(start, name, defining_words, ARRAY_LEN(defining_words)))
        return *after && strchr(blanked->by_indentation ? "(:[\n" : "(<[", *after) &&
               !follows_parameters(start, name);
    if (blanked->by_indentation)
        return false;
    if (is_assigned_function(after))
        return true;
    if (*after != '(' || open > 0 || memchr(start, '=', before) || (before && name[-1] == '.') ||
        has_any_word(start, name, calling_words, ARRAY_LEN(calling_words)))
        return false;

    const char *body = find_body(after);
    const char *closed = past_group(after);

    /* Rust's "pub(crate)" and an annotation only precede the function. */
    if (body && has_any_word(closed, body, defining_words, ARRAY_LEN(defining_words)))
        return false;
    /* Where statements need no semicolon, a call may be followed by any block. */
    return body && (body < closed + strcspn(closed, "\n") ||
                    !has_any_word(closed, body, calling_words, ARRAY_LEN(calling_words)));
}

static const char *end_by_indentation(const char *code, const char *heading)
{
    const char *at = line_start(code, heading);
    size_t indent = strspn(at, " \t");
    const char *last = at;

    for (bool is_body = false; *at; at += *at == '\n') {
        const char *first = at + strspn(at, " \t\r");

        if (*first && *first != '\n' && is_body && (size_t)(first - at) <= indent)
            break;
        is_body |= *first != '@';
        for (at = first; *at && *at != '\n';) {
            bool is_code = !isspace((unsigned char)*at);

            at = strchr("([{", *at) ? past_group(at) : at + 1;
            last = is_code ? at - 1 : last;
        }
    }
    return last;
}

static const char *end_by_braces(const char *heading)
{
    const char *body = find_body(heading);
    const char *on_line = memrchr(heading, '{', strcspn(heading, "\n"));

    /* A closure that is an argument: "app.get('/', (req) => {". */
    body = body ? body : on_line;
    return body ? past_group(body) - 1 : heading;
}

static uint32_t line_of(const char *code, const char *at)
{
    uint32_t line = 1;

    for (; code < at; code++)
        line += *code == '\n';
    return line;
}

static struct line_range range_from(const struct blanked_source *blanked, const char *heading)
{
    const char *end = blanked->by_indentation ? end_by_indentation(blanked->code, heading)
                                              : end_by_braces(heading);

    return (struct line_range){line_of(blanked->code, heading), line_of(blanked->code, end)};
}

/* Lower is better: nearness to the known line, else to the last mention of its class or type. */
static size_t rank_of(const char *code, const char *at, const char *owner, uint32_t start_line)
{
    size_t rank = SIZE_MAX - 1;

    if (start_line)
        return (size_t)labs((long)line_of(code, at) - (long)start_line);
    for (const char *mention = code; owner && (mention = find_word(mention, at, owner));) {
        rank = (size_t)(at - mention);
        mention += strlen(owner);
    }
    return rank;
}

static const char *find_definition(const struct blanked_source *blanked, const char *name,
                                   const char *owner, uint32_t start_line)
{
    const char *end = blanked->code + strlen(blanked->code);
    const char *best = NULL;
    size_t best_rank = SIZE_MAX;

    for (const char *at = blanked->code; (at = find_word(at, end, name)); at += strlen(name)) {
        size_t rank = is_definition(blanked, at, strlen(name))
                          ? rank_of(blanked->code, at, owner, start_line)
                          : SIZE_MAX;

        if (rank < best_rank) {
            best = at;
            best_rank = rank;
        }
    }
    return best;
}

static const char *find_line(const char *code, uint32_t line)
{
    for (; *code && line > 1; code++)
        line -= *code == '\n';
    return *code ? code : NULL;
}

bool function_range_find(const char *path, const char *source, const char *function,
                         uint32_t start_line, struct line_range *range)
{
    struct blanked_source blanked = blank_non_code(path, source);
    AUTO_STRLIST parts = {0};
    const char *heading = NULL;

    split_name(function, &parts);

    size_t count = parts.count;

    while (!start_line && count > 1 && is_generated(parts.items[count - 1]))
        count--;
    if (count)
        heading = find_definition(&blanked, parts.items[count - 1],
                                  count > 1 ? parts.items[count - 2] : NULL, start_line);
    /* A file that never mentions the name only shares its own name with the function's file. */
    if (!heading && start_line &&
        (!count || is_generated(parts.items[count - 1]) || strstr(source, parts.items[count - 1])))
        heading = find_line(blanked.code, start_line);
    if (heading)
        *range = range_from(&blanked, heading);
    free(blanked.code);
    return heading != NULL;
}

char *source_name_of(const char *function)
{
    AUTO_STRLIST parts = {0};

    split_name(function, &parts);

    size_t count = parts.count;

    while (count > 1 && is_generated(parts.items[count - 1]))
        count--;
    return xstrdup(count ? parts.items[count - 1] : "");
}

/* A function without a name starts on a line that has its arrow or keyword, and a brace. */
static bool starts_closure(const char *word, size_t length)
{
    const char *after = word + length + strspn(word + length, " ");
    bool is_function = (length == strlen("func") && text_starts_with(word, "func")) ||
                       (length == strlen("function") && text_starts_with(word, "function"));

    return text_starts_with(word, "=>") || (is_function && *after == '(');
}

static bool has_line_within(const bool *is_edited, struct line_range range)
{
    return memchr(is_edited + range.first, true, range.last - range.first + 1) != NULL;
}

/* Import lines change with the functions that need them, and say nothing of the others. */
static bool is_declaration(const char *line)
{
    static const char *const imports[] = {"#include", "import",  "from ",
                                          "use ",     "require", "using"};

    line += strspn(line, " \t\r");
    for (size_t i = 0; i < ARRAY_LEN(imports); i++)
        if (text_starts_with(line, imports[i]))
            return false;
    return *line && *line != '\n' && !strchr("(){}", *line);
}

static bool has_edited_declaration(const char *code, const bool *is_edited, const bool *is_body)
{
    for (uint32_t line = 1; *code; line++, code = past(code, "\n"))
        if (is_edited[line] && !is_body[line] && is_declaration(code))
            return true;
    return false;
}

struct file_edits function_range_list_edited(const char *path, const char *source,
                                             const uint32_t *lines, size_t line_count,
                                             struct arena *arena)
{
    struct blanked_source blanked = blank_non_code(path, source);
    uint32_t last = line_of(source, source + strlen(source)), line = 1;
    AUTO_FREE bool *is_edited = xcalloc(last + 1, sizeof(*is_edited));
    AUTO_FREE bool *is_body = xcalloc(last + 1, sizeof(*is_body));
    AUTO_FREE struct source_function *found = NULL;
    size_t count = 0, capacity = 0;

    for (size_t i = 0; i < line_count; i++)
        is_edited[MIN_OF(lines[i], last)] = true;
    for (const char *at = blanked.code; *at;) {
        size_t length = 0;

        while (is_word_char(at[length]))
            length++;

        bool is_closure = starts_closure(at, length);

        if (is_closure || (length && is_definition(&blanked, at, length))) {
            const char *end =
                blanked.by_indentation ? end_by_indentation(blanked.code, at) : end_by_braces(at);
            struct line_range range = {line, line + line_of(at, end) - 1};

            memset(is_body + range.first, true, range.last - range.first + 1);
            if (has_line_within(is_edited, range))
                *ARRAY_PUSH(found, count, capacity) = (struct source_function){
                    arena_strndup(arena, at, is_closure ? 0 : length), range};
        }
        line += *at == '\n';
        at += length ? length : 1;
    }

    struct file_edits edits = {count ? arena_copy(arena, found, count * sizeof(*found)) : NULL,
                               count, has_edited_declaration(blanked.code, is_edited, is_body)};

    free(blanked.code);
    return edits;
}
