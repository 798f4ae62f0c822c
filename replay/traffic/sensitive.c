#include "replay/traffic/sensitive.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/request.h"
#include "util/patterns.h"
#include "util/text.h"

enum { UUID_LENGTH = 36, LONGEST_NAME = 128, SHORTEST_RANDOM_VALUE = 20 };

static const char *const sensitive_names[] = {
    "*password*",
    "*passwd*",
    "*passphrase*",
    "*passwort*",
    "*kennwort*",
    "*wachtwoord*",
    "*motdepasse*",
    "*contrase?a*",
    "*contraseña*",
    "*senha",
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
    "*masterkey",
    "*adminkey",
    "*signingkey",
    "*encryptionkey",
    "*clientkey",
    "*consumerkey",
    "*accountkey",
    "*sharedkey",
    "*writekey",
    "*privkey",
    "*secretid",
    "*secretvalue",
    "*tokenvalue",
    "*connectionstring",
    "*mnemonic",
    "*seedphrase",
    "*seedwords",
    "*recoveryphrase",
    "*recoverywords",
    "*recoverykey",
    "*recoverycode",
    "*recoverycodes",
    "*backupcode",
    "*backupcodes",
    "*authcode",
    "*authorizationcode",
    "*accesscode",
    "*verificationcode",
    "*securitycode",
    "*resetcode",
    "*mfacode",
    "*2facode",
    "*otpcode",
    "*smscode",
    "*pincode",
    "*devicecode",
    "*onetimecode",
    "*taxid",
    "*nationalid",
    "*securityanswer",
    "*secretanswer",
    "*accountnumber",
    "*routingnumber",
    "*socialsecuritynumber",
    "*passportnumber",
    "*cvv",
    "*cvv2",
    "*cvc",
    "*cvc2",
    "oauthverifier",
    "iban",
    "sid",
    "sig",
    "signature256",
    "xhubsignature256",
    NULL,
};
/* Too short to be looked for within a word, but telling as a name's last one. */
#define SENSITIVE_LAST_WORDS "pw, psw, pass, pin, otp, totp, ssn"
/* Anywhere else in a name, as in "token_type" and "token_v2", they leave it to the value. */
#define TELLING_WORDS "token, tokens, secret, signature, auth, credential, priv, private"
/* Cursors, which a replay needs as they are. */
static const char *const harmless_names[] = {
    "*pagetoken", "*nexttoken", "*continuationtoken", "*paginationtoken", "*boardingpass",
    "*mappin",    NULL};
/* A cache's key or a coupon's code as often as a credential; the value decides. */
static const char *const ambiguous_names[] = {"*key", "code",     "ticket", "*grant", "access",
                                              "sas",  "*license", "seed",   "appid",  NULL};
static const char *const harmless_keys[] = {
    "*idempotencykey", "*websocketkey", "*publickey",  "*cachekey",  "*partitionkey", "*sortkey",
    "*primarykey",     "*foreignkey",   "*routingkey", "*objectkey", "*rowkey",       NULL};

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

/* Takes the next run of letters, which a capital after a small letter ends. False at the end. */
static bool take_word(const char **name, char word[static LONGEST_NAME])
{
    const char *at = *name;
    size_t length = 0;

    while (*at && !isalpha((unsigned char)*at))
        at++;
    if (!*at)
        return false;
    do
        word[length++] = *at++;
    while (length < LONGEST_NAME - 1 && isalpha((unsigned char)*at) &&
           !(islower((unsigned char)at[-1]) && isupper((unsigned char)*at)));
    word[length] = '\0';
    *name = at;
    return true;
}

static bool last_word_is_in(const char *name, const char *words)
{
    char word[LONGEST_NAME] = "";

    while (take_word(&name, word))
        continue;
    return *word && http_list_has(words, word);
}

static bool has_word_in(const char *name, const char *words)
{
    for (char word[LONGEST_NAME]; take_word(&name, word);)
        if (http_list_has(words, word))
            return true;
    return false;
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

bool value_is_uuid(const char *value)
{
    return text_matches("*-*-*-*-*", value) && strlen(value) == UUID_LENGTH;
}

bool value_looks_generated(const char *value, size_t size)
{
    enum { SHORTEST = 12, LONGEST_MEAN_RUN = 4 };
    size_t changes = 0;

    for (size_t i = 1; i < size; i++) {
        unsigned char before = (unsigned char)value[i - 1];
        unsigned char byte = (unsigned char)value[i];

        if (!isgraph(byte))
            return false;
        changes += (islower(before) && isupper(byte)) || (isalpha(before) && isdigit(byte)) ||
                   (isdigit(before) && isalpha(byte));
    }
    return size >= SHORTEST && changes * LONGEST_MEAN_RUN >= size;
}

/* Unlike "color", "SAVE10" or "user:17:cart". */
static bool may_be_credential(const char *name, const char *value, size_t size)
{
    enum { SHORTEST_MIXED = 10, SHORTEST_ONE_TIME_CODE = 6, LONGEST_ONE_TIME_CODE = 8 };
    size_t digits = 0;
    size_t letters = 0;
    bool has_parts = false;

    for (size_t i = 0; i < size; i++) {
        digits += isdigit((unsigned char)value[i]) != 0;
        letters += isalpha((unsigned char)value[i]) != 0;
        has_parts |= strchr(" :/.", value[i]) != NULL;
    }
    if (digits == size)
        return strcmp(name, "code") == 0 && size >= SHORTEST_ONE_TIME_CODE &&
               size <= LONGEST_ONE_TIME_CODE;
    return value_looks_random(value, size) || value_looks_generated(value, size) ||
           (!has_parts && size >= SHORTEST_RANDOM_VALUE) ||
           (!has_parts && size >= SHORTEST_MIXED && digits > 0 && letters > 0);
}

/* A UUID, a path or a URL under a telling name is as a rule an id, which a replay needs. */
static bool looks_like_token(const char *value, size_t size)
{
    AUTO_FREE char *text = size ? xstrndup(value, size) : NULL;

    return text && !value_is_uuid(text) && *text != '/' && !strchr(text, ':') &&
           (value_looks_random(value, size) || value_looks_generated(value, size));
}

bool path_segment_is_secret(const char *before, const char *segment, size_t size)
{
    return has_word_in(before,
                       "reset, verify, confirm, activate, unsubscribe, magic, invite, token") &&
           looks_like_token(segment, size);
}

bool name_is_ambiguous(const char *name)
{
    char last[LONGEST_NAME];

    simplify(last, last_part(name), "");
    return patterns_match(ambiguous_names, last) && !patterns_match(harmless_keys, last);
}

bool name_is_sensitive(const char *name, const char *value, size_t value_size)
{
    char whole[LONGEST_NAME];
    char last[LONGEST_NAME];

    simplify(whole, name, "");
    simplify(last, last_part(name), "");
    if (patterns_match(sensitive_names, whole) || last_word_is_in(name, SENSITIVE_LAST_WORDS) ||
        (last_part(name) != name && patterns_match(sensitive_names, last)))
        return !patterns_match(harmless_names, whole);
    if (!name_is_ambiguous(name))
        return has_word_in(last_part(name), TELLING_WORDS) && looks_like_token(value, value_size);
    /* A vendor's header, such as X-Acme-Key. */
    return (strrchr(name, '-') && strcasecmp(strrchr(name, '-'), "-key") == 0) ||
           may_be_credential(last, value, value_size);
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
    static const char label[] = "PRIVATE KEY";
    enum { LONGEST_FIRST_LINE = 48 };
    const char *first = memmem(text, MIN_OF(size, LONGEST_FIRST_LINE), label, strlen(label));

    if (!first)
        return 0;

    const char *last = memmem(first + 1, size - (size_t)(first + 1 - text), label, strlen(label));

    const char *dashes = last ? memmem(last, size - (size_t)(last - text), "-----", 5) : NULL;

    return dashes ? (size_t)(dashes - text) + strlen("-----") : size;
}

size_t recovery_phrase_length(const char *text, size_t size, const char *separators)
{
    enum { FEWEST_WORDS = 12, SHORTEST_WORD = 3, LONGEST_WORD = 8 };
    /* Few sentences go on that long without one of these, and BIP 39's list has none. */
    static const char prose[] =
        "the, and, for, with, are, was, not, but, has, our, its, your, from";
    size_t words = 0;
    size_t length = 0;

    for (size_t at = 0; at < size; words++) {
        char word[LONGEST_WORD + 1] = "";
        size_t count = 0;

        while (at < size && count < LONGEST_WORD && isalpha((unsigned char)text[at]))
            word[count++] = text[at++];
        if (count < SHORTEST_WORD || (at < size && isalnum((unsigned char)text[at])) ||
            http_list_has(prose, word))
            break;
        length = at;
        while (at < size && text[at] && strchr(separators, text[at]))
            at++;
    }
    return words >= FEWEST_WORDS ? length : 0;
}

/* As the United States write a social security number. */
static size_t social_security_length(const char *text, size_t size)
{
    static const char form[] = "000-00-0000";

    for (size_t i = 0; i < strlen(form); i++)
        if (i >= size || (form[i] == '-' ? text[i] != '-' : !isdigit((unsigned char)text[i])))
            return 0;
    return run_length(text, size, "-") == strlen(form) ? strlen(form) : 0;
}

size_t token_length(const char *text, size_t size)
{
    static const struct {
        const char *prefix;
        const char *punctuation;
        size_t shortest;
    } kinds[] = {
        {"AKIA", "", 20},         {"ASIA", "", 20},
        {"AIza", "-_", 39},       {"ghp_", "_", 30},
        {"gho_", "_", 30},        {"ghs_", "_", 30},
        {"ghu_", "_", 30},        {"github_pat_", "_", 30},
        {"glpat-", "-_", 24},     {"sk_live_", "_", 20},
        {"sk_test_", "_", 20},    {"rk_live_", "_", 20},
        {"sk-", "-_", 40},        {"xoxb-", "-", 20},
        {"xoxp-", "-", 20},       {"ya29.", "-_.", 30},
        {"npm_", "_", 40},        {"xoxa-", "-", 20},
        {"xoxs-", "-", 20},       {"xapp-", "-", 20},
        {"whsec_", "_+/=", 24},   {"SG.", "-_.", 40},
        {"shpat_", "_", 30},      {"hf_", "_", 30},
        {"dop_v1_", "_", 40},     {"pypi-", "-_", 40},
        {"glrt-", "-_", 24},      {"dckr_pat_", "-_", 24},
        {"GOCSPX-", "-_", 24},    {"hvs.", "-_.", 24},
        {"sq0atp-", "-_", 24},    {"AGE-SECRET-KEY-", "-", 40},
        {"xprv", "", 100},        {"$2a$", "$./", 59},
        {"$2b$", "$./", 59},      {"$2y$", "$./", 59},
        {"$argon2", "$=,+/", 50}, {"$6$", "$=./", 90},
        {"pbkdf2_", "_$+/=", 50},
    };
    enum { SHORTEST_JWT = 24 };

    if (starts_with(text, size, "-----BEGIN "))
        return private_key_length(text, size);
    if (size > 0 && isdigit((unsigned char)*text))
        return social_security_length(text, size);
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
    return recovery_phrase_length(text, size, " ");
}
