#include "replay/traffic/scrub_text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/personal_data.h"
#include "replay/traffic/scrub_pass.h"
#include "replay/traffic/sensitive.h"
#include "util/digest.h"
#include "util/text.h"

enum {
    MOST_PLACES = 8,
    DEEPEST_NESTING = 4,
    LONGEST_ELEMENT = 8192,
    SHORTEST_UNMISTAKABLE = 12,
    LONGEST_REMEMBERED = 512
};

/* SQL sets a password with IDENTIFIED BY. */
#define IDENTIFIED "IDENTIFIED "

static void clean(struct pass *pass);

bool scrub_is_kept(const struct scrubber *scrubber, const char *name)
{
    return name_matches_any(name, &scrubber->rules.kept);
}

bool scrub_is_secret(const struct scrubber *scrubber, const char *name, const char *value,
                     size_t size)
{
    return (name_is_sensitive(name, value, size) ||
            name_matches_any(name, &scrubber->rules.chosen)) &&
           !scrub_is_kept(scrubber, name);
}

static bool is_placeholder(const char *value, size_t size, const char *prefix)
{
    size_t length = strlen(prefix);

    if (size <= length || memcmp(value, prefix, length) != 0)
        return false;
    while (length < size && isdigit((unsigned char)value[length]))
        length++;
    return length == size;
}

bool value_is_placeholder(const char *value, size_t size)
{
    return is_placeholder(value, size, PLACEHOLDER) ||
           is_placeholder(value, size, NUMBER_PLACEHOLDER) || personal_is_stand_in(value, size);
}

void scrub_remember(struct scrubber *scrubber, const char *value, size_t size)
{
    if (size >= SHORTEST_UNMISTAKABLE && size <= LONGEST_REMEMBERED &&
        !value_is_placeholder(value, size))
        intern_add(&scrubber->remembered, value, size);
}

static uint32_t number_of(struct scrubber *scrubber, const char *place, const char *value,
                          size_t size)
{
    if (!value_is_placeholder(value, size)) {
        scrubber->replaced_count++;
        /* A cookie often holds a mere id, which the paths need as it is. */
        if (strcmp(place, "Cookie") != 0)
            scrub_remember(scrubber, value, size);
        if (scrubber->places.count < MOST_PLACES)
            strlist_addf_once(&scrubber->places, "%.*s", LONGEST_NAME, place);
    }
    if (size <= sizeof(struct digest))
        return intern_add(&scrubber->values, value, size) + 1;
    return intern_add_text(&scrubber->values, digest_sha256(value, size).hex) + 1;
}

/* The length of the personal data that starts here and that the rules replace; or 0. */
static size_t find_personal(const struct scrubber *scrubber, const char *text, size_t size,
                            enum personal_kind *kind)
{
    for (*kind = 0; *kind < PERSONAL_KIND_COUNT; (*kind)++) {
        bool is_wanted = *kind == PERSONAL_EMAIL  ? scrubber->rules.replaces_emails
                         : *kind > PERSONAL_EMAIL ? scrubber->rules.replaces_ip_addresses
                                                  : true;
        size_t length = is_wanted ? personal_length(*kind, text, size) : 0;

        if (length > 0)
            return length;
    }
    return 0;
}

size_t scrub_match_length(const struct scrubber *scrubber, const char *text, size_t size,
                          const char **place)
{
    enum personal_kind kind = 0;
    size_t length = token_length(text, size);

    *place = "a token or key";
    if (length == 0 && (length = find_personal(scrubber, text, size, &kind)) > 0)
        *place = personal_kind_name(kind);
    return length;
}

void scrub_replace(struct scrubber *scrubber, struct buffer *out, const char *place,
                   const char *value, size_t size)
{
    enum personal_kind kind = 0;
    AUTO_BUFFER normal = {0};

    if (size == 0)
        return;
    if (personal_is_stand_in(value, size)) {
        buffer_add(out, value, size);
    } else if (find_personal(scrubber, value, size, &kind) == size) {
        personal_add_normalized(&normal, kind, value, size);
        personal_add_stand_in(out, kind, number_of(scrubber, place, normal.data, normal.length));
    } else {
        buffer_printf(out, PLACEHOLDER "%u", number_of(scrubber, place, value, size));
    }
}

bool scrub_is_remembered(const struct scrubber *scrubber, const char *start, const char *stop)
{
    size_t size = (size_t)(stop - start);

    return size >= SHORTEST_UNMISTAKABLE && size <= LONGEST_REMEMBERED &&
           intern_find(&scrubber->remembered, start, size) != INTERN_ABSENT;
}

void pass_copy_up_to(struct pass *pass, const char *stop)
{
    buffer_add(pass->out, pass->at, (size_t)(stop - pass->at));
    pass->at = stop;
}

static void replace_up_to(struct pass *pass, const char *stop, const char *place)
{
    scrub_replace(pass->scrubber, pass->out, place, pass->at, (size_t)(stop - pass->at));
    pass->at = stop;
}

static const char *find_any(const char *at, const char *end, const char *bytes)
{
    while (at < end && *at && !strchr(bytes, *at))
        at++;
    return at;
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

bool pass_clean_nested(const struct pass *outer, struct buffer *cleaned, const char *text,
                       size_t size)
{
    if (outer->depth == DEEPEST_NESTING || !text || size == 0)
        return false;
    clean(&(struct pass){.scrubber = outer->scrubber,
                         .out = cleaned,
                         .at = text,
                         .end = text + size,
                         .depth = outer->depth + 1});
    return cleaned->length != size || memcmp(cleaned->data, text, size) != 0;
}

static bool ends_in_one_of(const char *name, const char *const *endings)
{
    size_t length = strlen(name);

    length -= length > 0 && name[length - 1] == ']';
    for (; *endings; endings++)
        if (length >= strlen(*endings) &&
            strncasecmp(name + length - strlen(*endings), *endings, strlen(*endings)) == 0)
            return true;
    return false;
}

bool field_is_pair_name(const char *name)
{
    return ends_in_one_of(name, (const char *const[]){"name", "key", "field", "label", NULL}) ||
           http_list_has("id, type, header, path", name);
}

bool field_is_pair_value(const char *name)
{
    return ends_in_one_of(name, (const char *const[]){"value", "values", NULL}) ||
           http_list_has("val, string, data, content, text", name);
}

/* The name under which a field's value is secret, which may be that of its pair; or NULL. */
static const char *find_secret_name(struct pass *pass, const char *name, const char *value,
                                    size_t size)
{
    if (size == 0)
        return NULL;
    if (scrub_is_secret(pass->scrubber, name, value, size))
        return name;
    if (*pass->pair_name && field_is_pair_value(name))
        return pass->pair_name;
    if (field_is_pair_name(name)) {
        snprintf(pass->pair_name, sizeof(pass->pair_name), "%.*s", (int)MIN_OF(size, LONGEST_NAME),
                 value);
        if (!scrub_is_secret(pass->scrubber, pass->pair_name, "", 0))
            *pass->pair_name = '\0';
    }
    return NULL;
}

/* The value of name=value, which may itself be an encoded URL or JSON. */
static void clean_parameter(struct pass *pass, const char *name, const char *terminators)
{
    const char *stop = find_any(pass->at, pass->end, terminators);
    size_t size = (size_t)(stop - pass->at);
    AUTO_BUFFER value = {0};
    AUTO_BUFFER cleaned = {0};

    form_decode(&value, pass->at, size);

    const char *secret_name = find_secret_name(pass, name, value.data, value.length);

    if (secret_name) {
        scrub_replace(pass->scrubber, pass->out, secret_name, value.data, value.length);
        *pass->pair_name = '\0';
        pass->at = stop;
    } else if (!scrub_is_kept(pass->scrubber, name) &&
               pass_clean_nested(pass, &cleaned, value.data, value.length)) {
        text_add_url_encoded(pass->out, buffer_text(&cleaned), ":");
        pass->at = stop;
    } else {
        pass_copy_up_to(pass, stop);
    }
}

static const char *find_closing_quote(const char *opening, const char *end)
{
    const char *at = opening + 1;

    for (; at < end && *at != *opening; at++)
        at += *at == '\\' && at + 1 < end;
    return at;
}

static void replace_if_secret(struct pass *pass, const char *name, const char *start,
                              const char *stop)
{
    const char *secret_name = find_secret_name(pass, name, start, (size_t)(stop - start));

    if (!secret_name)
        return;
    pass_copy_up_to(pass, start);
    replace_up_to(pass, stop, secret_name);
    *pass->pair_name = '\0';
}

/* What follows an XML tag, up to the next. */
static void clean_element(struct pass *pass, const char *name, const char *tag_end)
{
    static const char opener[] = "<![CDATA[";
    const char *start = skip_spaces(tag_end + 1, pass->end);
    const char *stop = find_any(start, pass->end, "<");

    if ((size_t)(pass->end - start) > strlen(opener) &&
        memcmp(start, opener, strlen(opener)) == 0) {
        start += strlen(opener);

        const char *closer = memmem(start, (size_t)(pass->end - start), "]]>", strlen("]]>"));

        stop = closer ? closer : pass->end;
    }
    if (start < pass->end && stop == start && scrub_is_secret(pass->scrubber, name, "", 0)) {
        AUTO_FREE char *closer = xasprintf("</%s>", name);
        const char *end = memmem(start, MIN_OF((size_t)(pass->end - start), LONGEST_ELEMENT),
                                 closer, strlen(closer));

        pass->secret_end = end ? end : pass->secret_end;
    }
    replace_if_secret(pass, pass->secret_end && start < pass->secret_end ? "secret" : name, start,
                      stop);
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

/* The lines below a YAML key that are indented further, or are the items of its list. */
static void replace_block(struct pass *pass, const char *name, size_t indent, bool is_text)
{
    for (const char *line = find_any(pass->at, pass->end, "\n"); line < pass->end && *line;) {
        const char *start = skip_blanks(++line, pass->end);
        const char *stop = find_any(start, pass->end, "\r\n");
        bool is_item = !is_text && stop - start > 2 && memcmp(start, "- ", 2) == 0;
        const char *colon = is_text ? NULL : memmem(start, (size_t)(stop - start), ": ", 2);

        if (stop > start && (size_t)(start - line) + is_item <= indent)
            return;
        if (stop > start && (is_text || stop[-1] != ':')) {
            pass_copy_up_to(pass, colon ? colon + 2 : start + (is_item ? 2 : 0));
            replace_up_to(pass, stop, name);
        }
        line = find_any(stop, pass->end, "\n");
    }
}

/* "name: value" or "name = value" without quotes, as in YAML, an INI file or a sentence. */
static void clean_bare_value(struct pass *pass, const char *name, const char *word,
                             const char *value)
{
    const char *line = word;

    while (line > pass->start && line[-1] && strchr(" \t-", line[-1]))
        line--;

    bool starts_line = line == pass->start || line[-1] == '\n';
    AUTO_FREE char *start = xstrndup(value, MIN_OF((size_t)(pass->end - value), LONGEST_NAME));

    value += credential_scheme_length(name, start);

    const char *stop = find_any(value, pass->end, starts_line ? "\r\n" : "\r\n ,;&})<\"'");
    bool is_text = stop > value && stop - value <= 2 && (*value == '|' || *value == '>');

    if (starts_line && (is_text || stop == value)) {
        if (scrub_is_secret(pass->scrubber, name, "", 0))
            replace_block(pass, name, (size_t)(word - line), is_text);
    } else if (stop > value && *value != '{' && (stop - value < 2 || value[1] != '{')) {
        replace_if_secret(pass, name, value, stop);
    }
}

/* As in <add value="x" key="password"/>, where the name follows the value. */
static void note_next_attribute(struct pass *pass, const char *at)
{
    const char *equals = find_any(at, at + MIN_OF(pass->end - at, LONGEST_NAME), "=<>\r\n ");
    AUTO_FREE char *name = xstrndup(at, (size_t)(equals - at));

    if (pass->end - equals > 2 && *equals == '=' && (equals[1] == '"' || equals[1] == '\''))
        find_secret_name(pass, name, equals + 2,
                         (size_t)(find_closing_quote(equals + 1, pass->end) - equals - 2));
}

static void clean_quoted(struct pass *pass, const char *name, const char *quote)
{
    const char *closer = find_closing_quote(quote, pass->end);

    if (!*pass->pair_name && field_is_pair_value(name) && closer < pass->end)
        note_next_attribute(pass, skip_blanks(closer + 1, pass->end));
    replace_if_secret(pass, name, quote + 1, closer);
    /* As in <field name="password">x</field>. */
    if (*pass->pair_name && pass->end - closer > 1 && closer[1] == '>')
        clean_element(pass, "value", closer + 1);
}

/* Just after a word: name=value, name="value", name: value or <name>value<. */
static void clean_field(struct pass *pass, const char *word, char before)
{
    const char *mark =
        pass->at + ((*pass->at == '"' || *pass->at == '\'') && pass->at + 1 < pass->end);
    const char *tag_end = NULL;
    AUTO_BUFFER name = {0};

    if (pass->end - mark > 2 && memcmp(mark, " = ", 3) == 0)
        mark++;
    if (pass->end - mark > 3 && memcmp(mark, " =>", 3) == 0)
        mark++;
    if (before == '<')
        tag_end = memchr(mark, '>', MIN_OF((size_t)(pass->end - mark), LONGEST_NAME));
    /* XML that is escaped within XML. */
    if (before == ';' && pass->end - mark > 4 && memcmp(mark, "&gt;", 4) == 0) {
        form_decode(&name, word, (size_t)(pass->at - word));
        replace_if_secret(pass, name.data, mark + 4, find_any(mark + 4, pass->end, "&<"));
        return;
    }
    if (!tag_end && *mark != '=' && *mark != ':')
        return;

    bool is_arrow = *mark == '=' && mark + 1 < pass->end && mark[1] == '>';
    const char *value = *pass->at == '=' ? mark + 1 : skip_blanks(mark + 1, pass->end);
    const char *quote = *mark == ':' || is_arrow ? skip_spaces(value + is_arrow, pass->end) : value;

    form_decode(&name, word, (size_t)(pass->at - word));
    if (tag_end) {
        if (tag_end[-1] != '/')
            clean_element(pass, name.data, tag_end);
    } else if (quote < pass->end && (*quote == '"' || *quote == '\'')) {
        clean_quoted(pass, name.data, quote);
    } else if (*pass->at == '=') {
        pass_copy_up_to(pass, value);
        clean_parameter(pass, name.data, before == ';' ? "&;?/ \r\n" : "& \r\n");
    } else if (!pass->is_graphql && mark + 1 < pass->end && isspace((unsigned char)mark[1])) {
        clean_bare_value(pass, name.data, word, value);
    }
}

/* Just after a word and before a space: --password x, PASSWORD 'x', -u me:x or Bearer x. */
static void clean_argument(struct pass *pass, const char *word)
{
    AUTO_FREE char *name = xstrndup(word, (size_t)(pass->at - word));
    const char *start = skip_blanks(pass->at, pass->end);
    bool is_quoted = start < pass->end && (*start == '\'' || *start == '"');
    const char *stop = is_quoted ? find_closing_quote(start++, pass->end)
                                 : find_any(start, pass->end, " \r\n,;'\"<");
    size_t size = (size_t)(stop - start);
    bool is_secret = false;

    if (size == 0 || *start == '-' || scrub_is_kept(pass->scrubber, name))
        return;
    if (http_list_has("-u, --user", name))
        is_secret = memchr(start, ':', size) || value_is_placeholder(start, size);
    else if (http_list_has("Bearer, Basic", name))
        is_secret = value_looks_random(start, size) || value_looks_generated(start, size);
    else if (is_quoted && http_list_has("by", name))
        is_secret = word - pass->start >= (ptrdiff_t)strlen(IDENTIFIED) &&
                    strncasecmp(word - strlen(IDENTIFIED), IDENTIFIED, strlen(IDENTIFIED)) == 0;
    else if (is_quoted || text_starts_with(name, "--"))
        is_secret = scrub_is_secret(pass->scrubber, name, start, size);
    if (!is_secret)
        return;
    pass_copy_up_to(pass, start);
    replace_up_to(pass, stop, name);
}

/* Just after a segment of a path, and before a slash. */
static void clean_next_segment(struct pass *pass, const char *word)
{
    AUTO_FREE char *name = xstrndup(word, (size_t)(pass->at - word));
    const char *stop = find_any(pass->at + 1, pass->end, "/?#;& \r\n\"'<");

    if (!path_segment_is_secret(name, pass->at + 1, (size_t)(stop - pass->at - 1)) ||
        scrub_is_kept(pass->scrubber, name))
        return;
    pass_copy_up_to(pass, pass->at + 1);
    replace_up_to(pass, stop, "a path");
}

/* Just after a URL's scheme. */
static void clean_user_info(struct pass *pass)
{
    const char *start = pass->at + strlen("://");
    const char *stop = find_any(start, pass->end, "@/?# \r\n\"");

    if (stop == pass->end || *stop != '@')
        return;
    pass_copy_up_to(pass, start);
    replace_up_to(pass, stop, "a URL's password");
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte > 0x7F ||
           (byte && strchr("_-.%[]", byte));
}

static void clean_text(struct pass *pass)
{
    while (pass->at < pass->end) {
        const char *word = pass->at;
        const char *stop = word;
        const char *place = NULL;
        size_t token = scrub_match_length(pass->scrubber, word, (size_t)(pass->end - word), &place);
        char before = (char)(word > pass->start ? word[-1] : '\0');

        /* A bracket belongs to a name such as "user[pin]", but starts none. */
        if (*word == '[') {
            pass_copy_up_to(pass, word + 1);
            continue;
        }
        /* An XML tag's name may have a namespace. */
        while (stop < pass->end && (is_word_byte(*stop) || (before == '<' && *stop == ':')))
            stop++;
        if (token == 0 && scrub_is_remembered(pass->scrubber, word, stop))
            token = (size_t)(stop - word);
        if (token > 0) {
            replace_up_to(pass, word + token, place);
            continue;
        }
        pass_copy_up_to(pass, MAX_OF(stop, word + 1));
        if (stop == word || stop == pass->end || stop - word > LONGEST_NAME)
            continue;
        if (pass->end - stop > 3 && memcmp(stop, "://", 3) == 0)
            clean_user_info(pass);
        else if (before == '/' && *stop == '/' && (word - pass->start < 2 || word[-2] != '<'))
            clean_next_segment(pass, word);
        else
            clean_field(pass, word, before);
        if (pass->at == stop && *stop == ' ')
            clean_argument(pass, word);
    }
}

static bool is_graphql(const char *at, const char *end)
{
    AUTO_FREE char *word =
        xstrndup(at, (size_t)(find_any(at, at + MIN_OF(end - at, LONGEST_NAME), " ({\r\n") - at));

    return http_list_has("query, mutation, subscription, fragment", word);
}

/* A whole value may be the base64 of a text with secrets in it. */
static bool clean_base64(struct pass *pass)
{
    enum { SHORTEST = 16 };
    size_t size = (size_t)(pass->end - pass->at);
    AUTO_BUFFER plain = {0};
    AUTO_BUFFER cleaned = {0};

    if (size < SHORTEST || *pass->at == '/' || !base64_decode(&plain, pass->at, size) ||
        bytes_are_binary(plain.data, plain.length) ||
        !pass_clean_nested(pass, &cleaned, plain.data, plain.length))
        return false;
    base64_encode(pass->out, cleaned.data, cleaned.length);
    return true;
}

static void clean(struct pass *pass)
{
    const char *first = skip_spaces(pass->at, pass->end);

    pass->start = pass->at;
    pass->is_graphql = is_graphql(first, pass->end);
    if (scrub_is_remembered(pass->scrubber, pass->at, pass->end))
        replace_up_to(pass, pass->end, "a token or key");
    else if (first < pass->end && (*first == '{' || *first == '['))
        pass_clean_json(pass);
    else if (clean_base64(pass))
        return;
    clean_text(pass);
}

void scrub_inside(struct scrubber *scrubber, struct buffer *out, const char *text, size_t size)
{
    clean(&(struct pass){.scrubber = scrubber, .out = out, .at = text, .end = text + size});
}
