#include "record/source_map/function_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/patterns.h"
#include "util/text.h"

enum { LONGEST_LOOK_BACK = 1 << 16, LONGEST_LABEL = 60, LONGEST_TYPE = 200, MOST_LEVELS = 32 };

struct script_text {
    char *text;
    char *code; /* the same, with comments and the insides of literals blanked */
    size_t *line_starts;
    size_t line_count, line_capacity;
};

/* Offsets into the code. It is empty where nothing was found. */
struct span {
    size_t start;
    size_t end;
};

static const char *const modifiers[] = {"export",  "default",   "async",    "function",
                                        "static",  "get",       "set",      "public",
                                        "private", "protected", "override", NULL};
static const char *const statements[] = {"if",     "for",   "while",    "switch",  "catch", "with",
                                         "return", "await", "yield",    "void",    "else",  "case",
                                         "throw",  "async", "function", "default", NULL};

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '#' || (c & 0x80);
}

/* The closing quote, or `start` if the line has none. */
static char *find_literal_end(char *start)
{
    bool is_in_class = false;

    for (char *at = start + 1; *at && (*at != '\n' || *start == '`'); at++) {
        if (*at == *start && !is_in_class)
            return at;
        if (*start == '/' && (*at == '[' || *at == ']'))
            is_in_class = *at == '[';
        at += *at == '\\' && at[1];
    }
    return start;
}

static void blank_non_code(char *code)
{
    char previous = ';';

    for (char *at = code; *at;) {
        char *end = at;

        if (text_starts_with(at, "//") || text_starts_with(at, "/*")) {
            end = at[1] == '/' ? strchr(at, '\n') : strstr(at + 2, "*/");
            end = end ? end + (at[1] == '/' ? 0 : strlen("*/")) : at + strlen(at);
            memset(at, ' ', (size_t)(end - at));
            at = end;
            continue;
        }
        /* A slash starts a regular expression where no operand precedes it. */
        if (strchr("'\"`", *at) || (*at == '/' && strchr("(,=:[!&|?{;", previous)))
            end = find_literal_end(at);
        if (end > at)
            memset(at + 1, ' ', (size_t)(end - at - 1));
        if (!isspace((unsigned char)*at))
            previous = *at;
        at = end + 1;
    }
}

struct script_text *script_text_new(const char *text)
{
    struct script_text *script = xmalloc(sizeof(*script));

    *script = (struct script_text){xstrdup(text), xstrdup(text)};
    blank_non_code(script->code);
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
        *ARRAY_PUSH(script->line_starts, script->line_count, script->line_capacity) =
            (size_t)(line - text);
    return script;
}

void script_text_free(struct script_text *script)
{
    if (!script)
        return;
    free(script->text);
    free(script->code);
    free(script->line_starts);
    free(script);
}

static size_t offset_of(const struct script_text *script, struct text_position position)
{
    size_t at = script->line_starts[MIN_OF(position.line, script->line_count - 1)];

    for (uint32_t units = 0; units < position.column && script->text[at];) {
        /* A character of four bytes takes two UTF-16 units. */
        units += (unsigned char)script->text[at++] >= 0xf0 ? 2 : 1;
        while ((script->text[at] & 0xc0) == 0x80)
            at++;
    }
    return at;
}

static size_t back_over_space(const char *code, size_t at)
{
    while (at && isspace((unsigned char)code[at - 1]))
        at--;
    return at;
}

/* The last character before `at` that is no white space, or ';' at the start of the file. */
static char char_before(const char *code, size_t at)
{
    at = back_over_space(code, at);
    return (char)(at ? code[at - 1] : ';');
}

static struct span word_before(const char *code, size_t at)
{
    struct span word = {.end = back_over_space(code, at)};

    for (word.start = word.end; word.start && is_word_char(code[word.start - 1]);)
        word.start--;
    return word;
}

static bool is_empty(struct span span)
{
    return span.start == span.end;
}

static bool is_one_of(const char *code, struct span word, const char *const *words)
{
    AUTO_FREE char *text = xstrndup(code + word.start, word.end - word.start);

    return patterns_match(words, text);
}

static bool is_word(const char *code, struct span word, const char *wanted)
{
    return is_one_of(code, word, (const char *const[]){wanted, NULL});
}

/* Moves `at` to the bracket that is open there. */
static bool find_opener(const char *code, size_t *at)
{
    int depth = 0;

    for (size_t i = *at; i-- > 0 && *at - i < LONGEST_LOOK_BACK;) {
        depth += (strchr(")]}", code[i]) != NULL) - (strchr("([{", code[i]) != NULL);
        if (depth < 0) {
            *at = i;
            return true;
        }
    }
    return false;
}

static size_t back_over_type_parameters(const char *code, size_t at)
{
    size_t end = back_over_space(code, at);
    int depth = 0;

    if (end < 2 || code[end - 1] != '>' || code[end - 2] == '=')
        return at;
    for (size_t i = end; i-- > 0 && end - i < LONGEST_TYPE;) {
        depth += (code[i] == '>' && i && code[i - 1] != '=') - (code[i] == '<');
        if (depth == 0)
            return i;
    }
    return at;
}

/* From a function's keywords or name to its parameters. */
static size_t skip_to_parameters(const char *code, size_t at)
{
    for (;;) {
        struct span word = {.start = at + strspn(code + at, " \t\r\n*")};

        for (word.end = word.start; is_word_char(code[word.end]);)
            word.end++;
        at = word.end + strspn(code + word.end, " \t");
        if (is_empty(word) || text_starts_with(code + at, "=>"))
            return word.start;
        if (!is_one_of(code, word, modifiers))
            return code[at] == '(' || code[at] == '<' ? at : word.start;
    }
}

/* The NAME of "NAME =", "const NAME: Type =" or "{NAME:" that ends at `at`. */
static struct span assigned_name(const char *code, size_t at)
{
    static const char *const declarers[] = {"const",  "let",     "var",    "readonly",
                                            "static", "private", "public", NULL};
    size_t end = back_over_space(code, at);

    if (!end || !strchr("=:", code[end - 1]))
        return (struct span){0};

    struct span name = word_before(code, end - 1);

    if (code[end - 1] == ':')
        return strchr("{,", char_before(code, name.start)) ? name : (struct span){0};
    for (size_t i = end - 1; i-- > 0 && end - i < LONGEST_TYPE && !strchr("\n;", code[i]);) {
        struct span typed = word_before(code, i);

        if (code[i] == '=' && code[i + 1] != '>')
            break;
        if (code[i] == ':' && is_one_of(code, word_before(code, typed.start), declarers))
            return typed;
    }
    return name;
}

/* The name that belongs to the parameters at `at`. */
static struct span name_at_parameters(const char *code, size_t at)
{
    at = back_over_type_parameters(code, at);
    for (;;) {
        struct span word = word_before(code, at);

        if (char_before(code, at) == '*')
            at = back_over_space(code, at) - 1;
        else if (is_word(code, word, "async") || is_word(code, word, "function"))
            at = word.start;
        else if (is_empty(word))
            return assigned_name(code, at);
        else
            return is_one_of(code, word, statements) ? (struct span){0} : word;
    }
}

/* The name of the class whose body opens at `brace`. */
static struct span class_name(const char *code, size_t brace)
{
    for (size_t i = brace; i > 0 && brace - i < LONGEST_TYPE && !strchr(";{}", code[i - 1]); i--) {
        struct span word = word_before(code, i);

        if (!is_word_char(code[i]) && is_word(code, word_before(code, word.start), "class") &&
            !is_word(code, word, "extends"))
            return word;
    }
    return (struct span){0};
}

char *function_name_declared(const struct script_text *script, struct text_position start)
{
    const char *code = script->code;
    size_t at = skip_to_parameters(code, offset_of(script, start));
    struct span name = name_at_parameters(code, at);

    /* V8 calls a constructor by its class. */
    if (is_word(code, name, "constructor") && find_opener(code, &at))
        name = class_name(code, at);
    if (is_empty(name) || is_word(code, name, "class"))
        return NULL;
    return xstrndup(code + name.start, name.end - name.start);
}

/* The "app.get" of the call whose arguments open at `parenthesis`. */
static struct span callee_at(const char *code, size_t parenthesis)
{
    struct span callee = word_before(code, back_over_type_parameters(code, parenthesis));

    if (is_empty(callee) ||
        (char_before(code, callee.start) != '.' && is_one_of(code, callee, statements)))
        return (struct span){0};
    if (callee.start > 1 && code[callee.start - 1] == '.' && is_word_char(code[callee.start - 2]))
        callee.start = word_before(code, callee.start - 1).start;
    return callee;
}

/* A call's first argument if that is a short, plain string, such as a route or an event. */
static struct span label_at(const struct script_text *script, size_t parenthesis)
{
    size_t quote = parenthesis + 1 + strspn(script->code + parenthesis + 1, " \t\r\n");
    struct span label = {quote + 1, quote + 1};

    if (!script->code[quote] || !strchr("'\"`", script->code[quote]))
        return (struct span){0};
    while (is_word_char(script->text[label.end]) ||
           (script->text[label.end] && strchr("/:.-*{}?", script->text[label.end])))
        label.end++;
    return script->text[label.end] == script->code[quote] &&
                   label.end - label.start <= LONGEST_LABEL
               ? label
               : (struct span){0};
}

/* The name of the function or class whose body opens at `brace`. */
static struct span block_name(const char *code, size_t brace)
{
    struct span name = class_name(code, brace);

    /* A return type or an arrow may stand between the parameters and the body. */
    for (size_t i = brace; is_empty(name) && i-- > 0 && brace - i < LONGEST_TYPE;) {
        if (strchr(";{}(", code[i]))
            break;
        if (code[i] == ')')
            return find_opener(code, &i) ? name_at_parameters(code, i) : name;
    }
    return name;
}

/* In "NAME = (a) => (b) => ...", the name of the arrow function whose body starts at `at`. */
static struct span curried_name(const char *code, size_t at)
{
    struct span word = word_before(code, at);
    size_t end = back_over_space(code, is_word(code, word, "async") ? word.start : at);

    if (end < 2 || !text_starts_with(code + end - 2, "=>"))
        return (struct span){0};
    word = word_before(code, end - 2);

    struct span name = block_name(code, end);

    return is_empty(name) ? assigned_name(code, word.start) : name;
}

char *function_name_by_holder(const struct script_text *script, struct text_position start)
{
    const char *code = script->code;
    size_t at = skip_to_parameters(code, offset_of(script, start));
    struct span holder = curried_name(code, at);

    for (int level = 0; level < MOST_LEVELS && find_opener(code, &at); level++) {
        struct span callee = code[at] == '(' ? callee_at(code, at) : (struct span){0};
        struct span label = is_empty(callee) ? callee : label_at(script, at);

        /* Wrappers may stand between a route and its handler. */
        if (!is_empty(label))
            return xasprintf("(anonymous in %.*s '%.*s')", (int)(callee.end - callee.start),
                             code + callee.start, (int)(label.end - label.start),
                             script->text + label.start);
        if (is_empty(holder))
            holder = code[at] == '{' ? block_name(code, at) : callee;
        if (!is_empty(holder) && (code[at] == '{' || char_before(code, callee.start) == '>'))
            break;
    }
    if (is_empty(holder))
        return xstrdup("(anonymous)");
    return xasprintf("(anonymous in %.*s)", (int)MIN_OF(holder.end - holder.start, LONGEST_LABEL),
                     code + holder.start);
}
