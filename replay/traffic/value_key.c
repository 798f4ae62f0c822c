#include "replay/traffic/value_key.h"

#include <ctype.h>
#include <string.h>

#include "util/intern.h"
#include "util/text.h"

enum { LONGEST_WORD = 40, LONGEST_SHORT_ID = 200 };

static const char id_words[] = "id, pk, uid, uuid, number, slug";
/* These stems stand around a thing or after its name, and do not say what it is. */
static const char filler_words[] =
    "data, result, payload, attribut, nod, variabl, input, bodi, creat, new, add";

struct word {
    char text[LONGEST_WORD];
    const char *start;
};

/* Singular and plural get the same stem, which need not be a word. */
static void stem(char *word)
{
    size_t length = strlen(word);

    if (length > 2 && word[length - 1] == 's')
        length--;
    if (length > 3 && word[length - 1] == 'e')
        length--;
    if (length > 3 && word[length - 1] == 's')
        length--;
    if (length > 2 && word[length - 1] == 'y')
        word[length - 1] = 'i';
    word[length] = '\0';
}

/* The stem of the last word before `end`, in camelCase, snake_case or a path. */
static struct word last_word(const char *text, const char *end)
{
    struct word word = {0};

    while (end > text && !isalpha((unsigned char)end[-1]))
        end--;
    for (word.start = end; word.start > text && isalpha((unsigned char)word.start[-1]) &&
                           end - word.start < LONGEST_WORD - 1;) {
        word.start--;
        if (word.start > text && isupper((unsigned char)*word.start) &&
            islower((unsigned char)word.start[-1]))
            break;
    }
    for (const char *at = word.start; at < end; at++)
        word.text[at - word.start] = (char)tolower((unsigned char)*at);
    stem(word.text);
    return word;
}

static struct word last_noun(const char *text, const char *end)
{
    struct word word = last_word(text, end);

    while (http_list_has(id_words, word.text) || http_list_has(filler_words, word.text))
        word = last_word(text, word.start);
    return word;
}

bool name_is_of_id(const char *name)
{
    return http_list_has(id_words, last_word(name, name + strlen(name)).text);
}

/* What the field's name, the object around it or the request's path calls the thing. */
static struct word noun_of(const struct field *field, const struct request *request)
{
    struct word noun = last_noun(field->name, field->name + strlen(field->name));

    if (!*noun.text)
        noun = last_noun(field->parent, field->parent + strlen(field->parent));
    if (!*noun.text && field->kind != FIELD_PATH)
        noun = last_noun(request->target, request->target + strcspn(request->target, "?"));
    return noun;
}

uint64_t value_key(const char *scope, const char *value)
{
    uint64_t parts[] = {hash_bytes(scope, strlen(scope)), hash_bytes(value, strlen(value))};

    return hash_bytes(parts, sizeof(parts)) | 1;
}

static bool body_has(const struct request *request, const char *text)
{
    return request->body_size > 0 && memmem(request->body, request->body_size, text, strlen(text));
}

bool request_is_write(const struct request *request)
{
    return !method_only_reads(request->method) &&
           (!strcasestr(request->target, "graphql") || body_has(request, "mutation"));
}

static bool may_be_short_id(const struct field *field)
{
    if (strchr(field->value, ' '))
        return false;
    return field->kind == FIELD_PATH ||
           (field->kind != FIELD_HEADER && strpbrk(field->value, "0123456789")) ||
           name_is_of_id(field->name);
}

size_t value_keys_of_use(uint64_t keys[static MOST_KEYS], const struct field *field,
                         const struct request *request)
{
    size_t count = 0;

    if (value_is_distinctive(field->value)) {
        keys[count++] = value_key("", field->value);
    } else if (field->kind == FIELD_COOKIE) {
        keys[count++] = value_key(field->place, field->value);
    } else if (may_be_short_id(field)) {
        keys[count++] = value_key(noun_of(field, request).text, field->value);
        /* A GraphQL variable called "id" belongs to one of the fields that take arguments. */
        for (size_t i = 0; strcmp(field->name, "id") == 0 && count < MOST_KEYS &&
                           strcmp(field->parent, "variables") == 0 && i < request->body_size;
             i++)
            if (request->body[i] == '(')
                keys[count++] =
                    value_key(last_noun(request->body, request->body + i).text, field->value);
    }
    return count;
}

uint64_t value_key_of_source(const struct field *field, const struct request *request)
{
    if (value_is_distinctive(field->value))
        return value_key("", field->value);
    if (field->kind == FIELD_COOKIE)
        return value_key(field->place, field->value);

    bool is_id = field->kind == FIELD_PATH ? strpbrk(field->value, "0123456789") != NULL
                                           : name_is_of_id(field->name);

    /* Short ids in what was only read belong to rows that were there before. */
    if (!is_id || strlen(field->value) > LONGEST_SHORT_ID || !request_is_write(request))
        return 0;
    return value_key(noun_of(field, request).text, field->value);
}
