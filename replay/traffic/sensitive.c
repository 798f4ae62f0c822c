#include "replay/traffic/sensitive.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/request.h"
#include "util/patterns.h"
#include "util/text.h"

enum { LONGEST_NAME = 128, SHORTEST_RANDOM_VALUE = 20 };

static const char *const sensitive_names[] = {
    "*password*",
    "*passwd*",
    "*passphrase*",
    "*passcode*",
    "*secret",
    "*secrets",
    "*secretkey*",
    "*apikey*",
    "*accesskey*",
    "*privatekey*",
    "*authkey",
    "*appkey",
    "*licensekey",
    "*sessionkey",
    "*subscriptionkey",
    "*functionskey",
    "*credential",
    "*credentials",
    "*authorization",
    "*authentication",
    "*cardnumber",
    "*creditcard",
    "*csrf*",
    "*xsrf*",
    "*sessionid",
    "*sessid",
    "*token",
    "*signature",
    "*hmac*",
    "*jwt*",
    "*session",
    "*auth",
    "*pwd",
    "*cookie",
    "*assertion",
    "*bearer",
    "samlresponse",
    "codeverifier",
    "pass",
    "pin",
    "otp",
    "totp",
    "cvv",
    "cvc",
    "sid",
    "sig",
    "ssn",
    "signature256",
    "xhubsignature256",
    NULL,
};
/* Cursors, which a replay needs as they are. */
static const char *const harmless_names[] = {"*pagetoken", "*nexttoken", "*continuationtoken",
                                             "*paginationtoken", NULL};
/* A cache's key or a coupon's code as often as a credential; the value decides. */
static const char *const ambiguous_names[] = {"key", "code", "ticket", NULL};

static void simplify(char simple[static LONGEST_NAME], const char *name, const char *also_kept)
{
    size_t length = 0;

    for (; *name && length < LONGEST_NAME - 1; name++)
        if (isalnum((unsigned char)*name) || (unsigned char)*name > 0x7F ||
            strchr(also_kept, *name))
            simple[length++] = (char)tolower((unsigned char)*name);
    simple[length] = '\0';
}

static const char *last_part(const char *name)
{
    const char *last = name;

    for (; *name; name++)
        if (strchr(".[:", *name) && isalpha((unsigned char)name[1]))
            last = name + 1;
    return last;
}

bool value_looks_random(const char *value, size_t size)
{
    size_t digits = 0;
    size_t letters = 0;

    for (size_t i = 0; i < size; i++) {
        if (isspace((unsigned char)value[i]))
            return false;
        digits += isdigit((unsigned char)value[i]) != 0;
        letters += isalpha((unsigned char)value[i]) != 0;
    }
    return size >= SHORTEST_RANDOM_VALUE && digits > 1 && letters > 1;
}

bool name_is_sensitive(const char *name, const char *value, size_t value_size)
{
    char whole[LONGEST_NAME];
    char last[LONGEST_NAME];

    simplify(whole, name, "");
    simplify(last, last_part(name), "");
    if (patterns_match(sensitive_names, whole) ||
        (last_part(name) != name && patterns_match(sensitive_names, last)))
        return !patterns_match(harmless_names, whole);
    return patterns_match(ambiguous_names, last) && value_looks_random(value, value_size);
}

bool name_matches_any(const char *name, const struct strlist *patterns)
{
    for (size_t i = 0; i < patterns->count; i++) {
        char pattern[LONGEST_NAME];
        char whole[LONGEST_NAME];
        char last[LONGEST_NAME];

        simplify(pattern, last_part(patterns->items[i]), "*?");
        simplify(whole, name, "");
        simplify(last, last_part(name), "");
        if (text_matches(pattern, whole) || text_matches(pattern, last))
            return true;
    }
    return false;
}

size_t credential_scheme_length(const char *header, const char *value)
{
    enum { LONGEST_UNKNOWN_SCHEME = 10 };
    size_t length = strcspn(value, " ");
    size_t letters = 0;

    if (value[length] != ' ' || length == 0)
        return 0;
    while (isalpha((unsigned char)value[letters]) || value[letters] == '-')
        letters++;

    AUTO_FREE char *scheme = xstrndup(value, length);

    if (http_list_has("Bearer, Basic, Digest, Token, Negotiate, AWS4-HMAC-SHA256", scheme) ||
        (strcasestr(header, "Authorization") && letters == length &&
         length <= LONGEST_UNKNOWN_SCHEME))
        return length + 1;
    return 0;
}

static bool starts_with(const char *text, size_t size, const char *prefix)
{
    return *text == *prefix && size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static size_t run_length(const char *text, size_t size, const char *punctuation)
{
    size_t length = 0;

    while (length < size && text[length] &&
           (isalnum((unsigned char)text[length]) || strchr(punctuation, text[length])))
        length++;
    return length;
}

static size_t private_key_length(const char *text, size_t size)
{
    static const char label[] = "PRIVATE KEY-----";
    enum { LONGEST_FIRST_LINE = 48 };
    const char *first = memmem(text, MIN_OF(size, LONGEST_FIRST_LINE), label, strlen(label));

    if (!first)
        return 0;

    const char *last = memmem(first + 1, size - (size_t)(first + 1 - text), label, strlen(label));

    return last ? (size_t)(last - text) + strlen(label) : size;
}

size_t token_length(const char *text, size_t size)
{
    static const struct {
        const char *prefix;
        const char *punctuation;
        size_t shortest;
    } kinds[] = {
        {"AKIA", "", 20},      {"ASIA", "", 20},         {"AIza", "-_", 39},
        {"ghp_", "_", 30},     {"gho_", "_", 30},        {"ghs_", "_", 30},
        {"ghu_", "_", 30},     {"github_pat_", "_", 30}, {"glpat-", "-_", 24},
        {"sk_live_", "_", 20}, {"sk_test_", "_", 20},    {"rk_live_", "_", 20},
        {"sk-", "-_", 40},     {"xoxb-", "-", 20},       {"xoxp-", "-", 20},
        {"ya29.", "-_.", 30},  {"npm_", "_", 40},
    };
    enum { SHORTEST_JWT = 24 };

    if (starts_with(text, size, "-----BEGIN "))
        return private_key_length(text, size);
    /* The base64 of '{"'. Without the dots it is just JSON, such as a cursor. */
    if (starts_with(text, size, "eyJ")) {
        size_t length = run_length(text, size, "-_.");
        const char *dot = memchr(text, '.', length);

        return length >= SHORTEST_JWT && dot && memrchr(text, '.', length) != dot ? length : 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (starts_with(text, size, kinds[i].prefix)) {
            size_t length = run_length(text, size, kinds[i].punctuation);

            return length >= kinds[i].shortest ? length : 0;
        }
    }
    return 0;
}
