#include "replay/dependency/protocol/sql.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"

enum {
    DEEPEST_LIST = 32,
    DIGITS_OF_A_SERIAL = 4,
    LONGEST_DOLLAR_TAG = 64,
    MOST_PARAMETERS = 65535
};

enum token_kind { TOKEN_SPACE, TOKEN_VALUE, TOKEN_WORD, TOKEN_QUOTED_NAME, TOKEN_SYMBOL };

struct lexer {
    const char *at;
    const char *end;
    enum sql_dialect dialect;
};

struct token {
    enum token_kind kind;
    const char *text;
    size_t size;
};

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static char peek(const struct lexer *lexer, size_t offset)
{
    if (offset >= (size_t)(lexer->end - lexer->at))
        return '\0';
    return lexer->at[offset];
}

/* Text that is never closed runs to the end, so that a cut statement gives nothing away. */
static void skip_past(struct lexer *lexer, const char *closing, size_t size)
{
    const char *found = memmem(lexer->at, (size_t)(lexer->end - lexer->at), closing, size);

    lexer->at = found ? found + size : lexer->end;
}

static void skip_quoted(struct lexer *lexer, bool has_escapes)
{
    char quote = *lexer->at++;

    while (lexer->at < lexer->end) {
        char byte = *lexer->at++;

        if (byte == quote && peek(lexer, 0) != quote)
            return;
        if ((byte == quote || (has_escapes && byte == '\\')) && lexer->at < lexer->end)
            lexer->at++;
    }
}

/* Only PostgreSQL's comments nest. */
static void skip_block_comment(struct lexer *lexer)
{
    size_t depth = 0;

    do {
        bool opens = *lexer->at == '/' && peek(lexer, 1) == '*' &&
                     (depth == 0 || lexer->dialect == SQL_POSTGRES);
        bool closes = *lexer->at == '*' && peek(lexer, 1) == '/';

        depth = depth + opens - closes;
        lexer->at += opens || closes ? 2 : 1;
    } while (depth > 0 && lexer->at < lexer->end);
}

static bool skip_comment(struct lexer *lexer)
{
    bool is_mysql = lexer->dialect == SQL_MYSQL;

    if (*lexer->at == '/' && peek(lexer, 1) == '*')
        skip_block_comment(lexer);
    else if ((*lexer->at == '#' && is_mysql) ||
             (*lexer->at == '-' && peek(lexer, 1) == '-' &&
              (!is_mysql || isspace((unsigned char)peek(lexer, 2)))))
        skip_past(lexer, "\n", 1);
    else
        return false;
    return true;
}

static bool skip_dollar_quoted(struct lexer *lexer)
{
    const char *tag = lexer->at;
    size_t size = 1;

    while (size < LONGEST_DOLLAR_TAG && peek(lexer, size) != '$' && is_name_byte(peek(lexer, size)))
        size++;
    if (peek(lexer, size++) != '$')
        return false;
    lexer->at += size;
    skip_past(lexer, tag, size);
    return true;
}

static void skip_number(struct lexer *lexer)
{
    do
        lexer->at++;
    while (is_name_byte(peek(lexer, 0)) || peek(lexer, 0) == '.' ||
           (is_one_of(peek(lexer, 0), "+-") && is_one_of(lexer->at[-1], "eE")));
}

/* A word right before a quote is a string's prefix: E'', N'', x'' or _binary''. */
static enum token_kind skip_word(struct lexer *lexer)
{
    const char *start = lexer->at;

    while (is_name_byte(peek(lexer, 0)))
        lexer->at++;
    if (peek(lexer, 0) != '\'' || (lexer->at - start > 1 && *start != '_'))
        return TOKEN_WORD;
    skip_quoted(lexer, lexer->dialect == SQL_MYSQL || is_one_of(*start, "eE"));
    return TOKEN_VALUE;
}

static enum token_kind skip_token(struct lexer *lexer)
{
    bool is_mysql = lexer->dialect == SQL_MYSQL;
    char byte = *lexer->at;

    if (skip_comment(lexer))
        return TOKEN_SPACE;
    if (is_one_of(byte, is_mysql ? "'\"`" : "'\"")) {
        skip_quoted(lexer, is_mysql && byte != '`');
        return byte == (is_mysql ? '`' : '"') ? TOKEN_QUOTED_NAME : TOKEN_VALUE;
    }
    if (isdigit((unsigned char)byte) ||
        (is_one_of(byte, "$.") && isdigit((unsigned char)peek(lexer, 1)))) {
        skip_number(lexer);
        return TOKEN_VALUE;
    }
    if (byte == '$' && !is_mysql && skip_dollar_quoted(lexer))
        return TOKEN_VALUE;
    if (is_name_byte(byte))
        return skip_word(lexer);
    lexer->at++;
    return (unsigned char)byte <= ' ' ? TOKEN_SPACE : TOKEN_SYMBOL;
}

static struct token next_token(struct lexer *lexer)
{
    struct token token = {.text = lexer->at};

    token.kind = skip_token(lexer);
    token.size = (size_t)(lexer->at - token.text);
    return token;
}

static bool is_among(const char *word, size_t size, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == size && strncasecmp(word, *words, size) == 0)
            return true;
    return false;
}

static bool starts_with_one_of(const char *statement, const char *const *words)
{
    statement += strspn(statement, "( ");
    return is_among(statement, strcspn(statement, " (;"), words);
}

struct writer {
    struct buffer text;
    size_t depth;
    size_t commas[DEEPEST_LIST]; /* where the last one at each depth stands; 0 if there is none */
    bool wants_space;
};

static bool ends_with(const struct buffer *text, const char *suffix)
{
    size_t size = strlen(suffix);

    return text->length >= size && strcasecmp(text->data + text->length - size, suffix) == 0;
}

/* Drops the item after the last comma if it holds a value and repeats the one before. */
static void fold_item(struct writer *writer)
{
    size_t comma = writer->depth < DEEPEST_LIST ? writer->commas[writer->depth] : 0;
    size_t start = comma + strlen(", ");

    if (comma == 0 || start >= writer->text.length)
        return;

    const char *item = writer->text.data + start;
    size_t size = writer->text.length - start;

    if (size > comma || !strchr(item, '?') ||
        memcmp(writer->text.data + comma - size, item, size) != 0)
        return;
    buffer_set_length(&writer->text, comma);
    writer->commas[writer->depth] = 0;
}

static void add_space(struct writer *writer)
{
    if (writer->wants_space && writer->text.length > 0 && !ends_with(&writer->text, "("))
        buffer_add_char(&writer->text, ' ');
    writer->wants_space = false;
}

static void add_symbol(struct writer *writer, char symbol)
{
    if (is_one_of(symbol, ",)];"))
        fold_item(writer);
    else
        add_space(writer);
    if (symbol == ',' && writer->depth < DEEPEST_LIST)
        writer->commas[writer->depth] = writer->text.length;
    buffer_add_char(&writer->text, symbol);
    writer->wants_space = symbol == ',';
    if (is_one_of(symbol, "([") && ++writer->depth < DEEPEST_LIST)
        writer->commas[writer->depth] = 0;
    if (is_one_of(symbol, ")]") && writer->depth > 0) {
        writer->depth--;
        fold_item(writer);
    }
}

/* A minus sign that follows no operand belongs to the number. */
static void add_value(struct writer *writer)
{
    struct buffer *text = &writer->text;

    if (!writer->wants_space && text->length > 1 && ends_with(text, "-") &&
        is_one_of(text->data[text->length - 2], " (=<>["))
        buffer_set_length(text, text->length - 1);
    add_space(writer);
    buffer_add_char(text, '?');
}

/* Drivers number their cursors and temporary tables anew in each process. */
static void add_name(struct writer *writer, struct token token)
{
    add_space(writer);
    for (size_t at = 0; at < token.size;) {
        size_t digits = 0;

        while (at + digits < token.size && isdigit((unsigned char)token.text[at + digits]))
            digits++;
        if (digits >= DIGITS_OF_A_SERIAL)
            buffer_add_char(&writer->text, '?');
        else if (token.text[at])
            buffer_add(&writer->text, token.text + at, MAX_OF(digits, 1));
        at += MAX_OF(digits, 1);
    }
}

static bool is_literal_word(const struct writer *writer, struct token token)
{
    static const char *const literals[] = {"true", "false", "null", NULL};

    return is_among(token.text, token.size, literals) && !ends_with(&writer->text, " is") &&
           !ends_with(&writer->text, " not");
}

static void write_tokens(struct writer *writer, struct lexer *lexer)
{
    /* What follows these is a name that the driver made up for this one call. */
    static const char *const naming_verbs[] = {"savepoint", "release", "deallocate",
                                               "fetch",     "close",   NULL};

    while (lexer->at < lexer->end && writer->text.length <= SQL_LONGEST_STATEMENT) {
        struct token token = next_token(lexer);

        if (token.kind == TOKEN_SPACE) {
            writer->wants_space = true;
        } else if (token.kind == TOKEN_SYMBOL) {
            add_symbol(writer, *token.text);
        } else if (token.kind == TOKEN_VALUE || is_literal_word(writer, token)) {
            add_value(writer);
        } else {
            add_name(writer, token);
            if (is_among(writer->text.data, writer->text.length, naming_verbs) ||
                ends_with(&writer->text, "rollback to")) {
                buffer_add_text(&writer->text, " ?");
                return;
            }
        }
    }
    fold_item(writer);
}

void sql_normalize(struct buffer *out, const char *sql, size_t size, enum sql_dialect dialect)
{
    struct lexer lexer = {sql, sql + size, dialect};
    struct writer writer = {0};

    write_tokens(&writer, &lexer);
    while (ends_with(&writer.text, ";"))
        buffer_set_length(&writer.text, writer.text.length - 1);
    text_add_utf8(out, buffer_text(&writer.text),
                  MIN_OF(writer.text.length, (size_t)SQL_LONGEST_STATEMENT));
    if (writer.text.length > SQL_LONGEST_STATEMENT)
        buffer_add_text(out, "…");
    buffer_release(&writer.text);
}

bool sql_has_plan(const char *statement)
{
    static const char *const verbs[] = {"select", "with", "insert", "update", "delete", NULL};

    return starts_with_one_of(statement, verbs) && !strchr(statement, ';') &&
           !text_ends_with(statement, "…");
}

bool sql_is_control(const char *statement)
{
    static const char *const verbs[] = {"begin",   "start",      "commit", "rollback", "savepoint",
                                        "release", "deallocate", "fetch",  "close",    "set",
                                        "reset",   "discard",    "use",    NULL};

    return starts_with_one_of(statement, verbs);
}

void sql_add_subject(struct buffer *out, const char *statement)
{
    static const char *const before_table[] = {"from", "into", "update", NULL};
    bool is_table = false;

    for (const char *word = statement; *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " ");

        for (size_t i = 0; i < size && (is_table || word == statement); i++)
            if (is_name_byte(word[i]) || word[i] == '.')
                buffer_add_char(out, (char)tolower((unsigned char)word[i]));
        if (is_table)
            return;
        if (word == statement)
            buffer_add_char(out, ' ');
        is_table = is_among(word, size, before_table);
        word += size;
    }
}

size_t sql_count_parameters(const char *sql, size_t size)
{
    struct lexer lexer = {sql, sql + size, SQL_POSTGRES};
    size_t highest = 0;

    while (lexer.at < lexer.end) {
        struct token token = next_token(&lexer);
        size_t number = 0;

        if (token.kind != TOKEN_VALUE || *token.text != '$')
            continue;
        for (size_t i = 1; i < token.size && isdigit((unsigned char)token.text[i]); i++)
            number = MIN_OF(number * 10 + (size_t)(token.text[i] - '0'), (size_t)MOST_PARAMETERS);
        highest = MAX_OF(highest, number);
    }
    return highest;
}
