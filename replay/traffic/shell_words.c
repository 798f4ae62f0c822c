#include "replay/traffic/shell_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/draft.h"
#include "util/text.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define BLANKS " \t\r"

/* Variables that refer to each other could otherwise double a word with every line. */
enum { LONGEST_VARIABLE = 64 * 1024, MOST_VARIABLES = 1000 };

static const char *find_variable(const struct shell_reader *reader, const char *name, size_t length)
{
    char *const *items = reader->variables.items;

    for (size_t i = reader->variables.count; i > 0; i -= 2)
        if (strlen(items[i - 2]) == length && strncmp(items[i - 2], name, length) == 0)
            return items[i - 1];
    return NULL;
}

static void read_variable(struct shell_reader *reader, struct buffer *word)
{
    bool has_braces = reader->at[1] == '{';
    const char *name = reader->at + 1 + has_braces;
    size_t length = strspn(name, NAME_CHARACTERS);
    const char *end = name + length + (has_braces && name[length] == '}');
    const char *value = word->length < LARGEST_BODY ? find_variable(reader, name, length) : NULL;

    if (value)
        buffer_add_text(word, value);
    else
        buffer_add(word, reader->at, (size_t)(end - reader->at));
    if (!value && length > 0 && !isdigit((unsigned char)*name))
        draft_warn_about_variable(reader->sink, reader->at, (size_t)(end - reader->at));
    reader->at = end;
}

static void add_code_point(struct buffer *word, unsigned long code)
{
    if (code >= 0x800) {
        buffer_add_char(word, (char)(0xE0 | code >> 12));
        buffer_add_char(word, (char)(0x80 | (code >> 6 & 0x3F)));
    } else if (code >= 0x80) {
        buffer_add_char(word, (char)(0xC0 | code >> 6));
    }
    buffer_add_char(word, (char)(code < 0x80 ? code : 0x80 | (code & 0x3F)));
}

static unsigned long read_digits(struct shell_reader *reader, size_t most, int base)
{
    AUTO_FREE char *digits = xstrndup(reader->at, strnlen(reader->at, most));
    char *end = NULL;
    unsigned long number = strtoul(digits, &end, base);

    reader->at += end - digits;
    return number;
}

/* Browsers write a body that holds control codes or "!" as $'...'. */
static void read_c_escape(struct shell_reader *reader, struct buffer *word)
{
    static const char letters[] = "nrt";
    static const char codes[] = "\n\r\t";
    char letter = *reader->at;
    const char *known = strchr(letters, letter);

    reader->at += !isdigit((unsigned char)letter);
    if (isdigit((unsigned char)letter))
        buffer_add_char(word, (char)read_digits(reader, 3, 8));
    else if (letter == 'x')
        buffer_add_char(word, (char)read_digits(reader, 2, 16));
    else if (letter == 'u')
        add_code_point(word, read_digits(reader, 4, 16));
    else
        buffer_add(word, known ? &codes[known - letters] : &letter, 1);
}

static bool read_quoted(struct shell_reader *reader, struct buffer *word)
{
    bool has_c_escapes = *reader->at == '$';
    char quote = reader->at[has_c_escapes];

    for (reader->at += 1 + has_c_escapes; *reader->at && *reader->at != quote;) {
        bool is_escape = reader->at[0] == '\\' && reader->at[1];

        if (is_escape && has_c_escapes) {
            reader->at++;
            read_c_escape(reader, word);
        } else if (is_escape && quote == '"' && strchr("\"\\$`\n", reader->at[1])) {
            buffer_add(word, reader->at + 1, reader->at[1] != '\n');
            reader->at += 2;
        } else if (*reader->at == '$' && quote == '"') {
            read_variable(reader, word);
        } else {
            buffer_add_char(word, *reader->at++);
        }
    }
    if (!*reader->at)
        return false;
    reader->at++;
    return true;
}

/* The length of a backslash that continues the line, with the line's end; or 0. */
static size_t continuation_length(const char *text)
{
    size_t length = *text == '\\' ? 1 + strspn(text + 1, BLANKS) : 0;

    return length > 0 && text[length] == '\n' ? length + 1 : 0;
}

/* A bare "&" inside a word stays, since people leave a query unquoted in a file that is not run. */
static bool read_word(struct shell_reader *reader, struct buffer *word)
{
    while (*reader->at && !strchr(BLANKS "\n;|>", *reader->at) &&
           !continuation_length(reader->at)) {
        if (strchr("'\"", *reader->at) || text_starts_with(reader->at, "$'")) {
            if (!read_quoted(reader, word))
                return false;
        } else if (*reader->at == '$') {
            read_variable(reader, word);
        } else {
            reader->at += reader->at[0] == '\\' && reader->at[1];
            buffer_add_char(word, *reader->at++);
        }
    }
    return true;
}

static bool take_assignment(struct shell_reader *reader, const char *word)
{
    size_t length = strspn(word, NAME_CHARACTERS);

    if (length == 0 || word[length] != '=')
        return false;
    if (strlen(word) <= LONGEST_VARIABLE && reader->variables.count / 2 < MOST_VARIABLES) {
        strlist_take(&reader->variables, xstrndup(word, length));
        strlist_add(&reader->variables, word + length + 1);
    }
    return true;
}

/* A prompt, an assignment, or the descriptor in "2>" is no word of the command. */
static bool is_outside_command(struct shell_reader *reader, const struct strlist *words,
                               const char *word)
{
    if (words->count > 0)
        return *reader->at == '>' && text_equal(word, "2");
    return text_equal(word, "$") || text_equal(word, "export") || take_assignment(reader, word);
}

bool shell_read_command(struct shell_reader *reader, struct strlist *words)
{
    bool is_past_arguments = false;

    while (*reader->at && !strchr("\n;", *reader->at)) {
        AUTO_BUFFER word = {0};

        if (*reader->at == '#') {
            reader->at += strcspn(reader->at, "\n");
        } else if (continuation_length(reader->at)) {
            reader->at += continuation_length(reader->at);
        } else if (text_starts_with(reader->at, "&&")) {
            reader->at++;
            break;
        } else if (strchr(BLANKS "|>&", *reader->at)) {
            is_past_arguments |= !strchr(BLANKS, *reader->at++);
        } else if (!read_word(reader, &word)) {
            return false;
        } else if (!is_past_arguments && !is_outside_command(reader, words, buffer_text(&word))) {
            strlist_add(words, buffer_text(&word));
        }
    }
    reader->at += *reader->at != '\0';
    return true;
}
