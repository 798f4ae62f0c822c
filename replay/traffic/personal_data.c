#include "replay/traffic/personal_data.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define CARD_STAND_IN "40000090"
#define IBAN_STAND_IN "DE??00000000??????????"
#define EMAIL_STAND_IN "scrubbed-*@example.com"
/* The ranges that RFC 2544 and RFC 3849 reserve for benchmarks and examples. */
#define IPV4_STAND_IN 0xC6120000U
#define IPV4_STAND_IN_COUNT (1U << 17)
#define IPV6_STAND_IN "2001:db8:5c::"

enum {
    LONGEST_CARD = 19,
    SHORTEST_IBAN = 15,
    LONGEST_IBAN = 34,
    MOST_IBAN_LETTERS = 6,
    LONGEST_EMAIL = 254
};

/* False within a longer word, a UUID or a decimal. */
static bool ends_word(const char *text, size_t length, size_t size)
{
    if (length < size && isalnum((unsigned char)text[length]))
        return false;
    return length + 1 >= size || (text[length] != '-' && text[length] != '.') ||
           !isalnum((unsigned char)text[length + 1]);
}

static int luhn_sum(const char *digits)
{
    size_t count = strlen(digits);
    int sum = 0;

    for (size_t i = 0; i < count; i++) {
        int digit = (digits[count - 1 - i] - '0') * (i % 2 ? 2 : 1);

        sum += digit > 9 ? digit - 9 : digit;
    }
    return sum % 10;
}

/* One number in ten passes Luhn's check, so the issuer's prefix and length must fit as well. */
static bool is_card(const char *digits, bool is_grouped)
{
    static const struct {
        const char *first;
        const char *last;
        size_t length;
    } issuers[] = {
        {"22", "27", 16}, {"30", "30", 14}, {"34", "34", 15}, {"35", "35", 16}, {"36", "39", 14},
        {"37", "37", 15}, {"40", "49", 13}, {"40", "69", 16}, {"62", "62", 19},
    };
    size_t length = strlen(digits);
    bool fits = is_grouped && length == LONGEST_CARD;

    for (size_t i = 0; i < ARRAY_LEN(issuers); i++)
        fits |= length == issuers[i].length && strncmp(digits, issuers[i].first, 2) >= 0 &&
                strncmp(digits, issuers[i].last, 2) <= 0;
    return fits && luhn_sum(digits) == 0 && !text_starts_with(digits, CARD_STAND_IN);
}

static size_t card_length(const char *text, size_t size)
{
    enum { FIRST_GROUP = 4 };
    char digits[LONGEST_CARD + 1] = "";
    size_t count = 0;
    size_t found = 0;

    for (size_t i = 0; i < size && count < LONGEST_CARD; i++) {
        if (isdigit((unsigned char)text[i]))
            digits[count++] = text[i];
        else if (count < FIRST_GROUP || !text[i] || !strchr(" -", text[i]) ||
                 text[i] != text[FIRST_GROUP] || text[i - 1] == text[i])
            break;
        else
            continue;
        if (!found && ends_word(text, i + 1, size) && is_card(digits, i + 1 > count))
            found = i + 1;
    }
    return found;
}

/* ISO 7064: the first four characters move to the end, and letters count from 10. */
static int iban_remainder(const char *iban)
{
    size_t length = strlen(iban);
    int remainder = 0;

    for (size_t i = 0; i < length; i++) {
        char symbol = iban[(i + 4) % length];

        remainder = isdigit((unsigned char)symbol) ? remainder * 10 + (symbol - '0')
                                                   : remainder * 100 + (symbol - 'A' + 10);
        remainder %= 97;
    }
    return remainder;
}

static char upper(char letter)
{
    return (char)toupper((unsigned char)letter);
}

/* One string in 97 passes the checksum, so it must start with a country that has IBANs. */
static bool has_iban_country(const char *text)
{
    static const char countries[] =
        "AD AE AL AT AZ BA BE BG BH BR BY CH CR CY CZ DE DK DO EE EG ES FI FO FR GB GE GI GL GR GT "
        "HR HU IE IL IQ IS IT JO KW KZ LB LC LI LT LU LV LY MC MD ME MK MR MT MU NL NO OM PK PL PS "
        "PT QA RO RS RU SA SC SD SE SI SK SM ST SV TL TN TR UA VA VG XK";

    return isalpha((unsigned char)text[0]) && isalpha((unsigned char)text[1]) &&
           isdigit((unsigned char)text[2]) && isdigit((unsigned char)text[3]) &&
           strstr(countries, (char[]){upper(text[0]), upper(text[1]), '\0'});
}

static size_t iban_length(const char *text, size_t size)
{
    char iban[LONGEST_IBAN + 1] = "";
    size_t count = 0;
    size_t digits = 0;

    if (size < SHORTEST_IBAN || !has_iban_country(text))
        return 0;
    for (size_t i = 0; i < size && count < LONGEST_IBAN; i++) {
        if (text[i] == ' ' && count % 4 == 0 && text[i - 1] != ' ')
            continue;
        if (!isalnum((unsigned char)text[i]))
            break;
        digits += isdigit((unsigned char)text[i]) != 0;
        iban[count++] = upper(text[i]);
        /* A hash in hexadecimal may start with "de" or "be" too, but has more letters. */
        if (count >= SHORTEST_IBAN &&
            (isupper((unsigned char)*text) || count - digits <= MOST_IBAN_LETTERS) &&
            ends_word(text, i + 1, size) && iban_remainder(iban) == 1)
            return text_matches(IBAN_STAND_IN, iban) ? 0 : i + 1;
    }
    return 0;
}

static size_t span(const char *text, size_t size, int (*is_member)(int), const char *others)
{
    size_t length = 0;

    while (length < size && text[length] &&
           (is_member((unsigned char)text[length]) || strchr(others, text[length])))
        length++;
    return length;
}

static size_t email_length(const char *text, size_t size)
{
    size = MIN_OF(size, LONGEST_EMAIL);

    size_t local = span(text, size, isalnum, "._+-");
    size_t mark = local < size && text[local] == '@' ? 1 : 0;

    if (size - local > 3 && memcmp(text + local, "%40", 3) == 0)
        mark = 3;
    if (local == 0 || mark == 0)
        return 0;

    const char *domain = text + local + mark;
    size_t length = span(domain, size - local - mark, isalnum, ".-");

    while (length > 0 && !isalnum((unsigned char)domain[length - 1]))
        length--;

    const char *dot = memrchr(domain, '.', length);

    /* "logo@2x.png" and "react@18.2.0" have the same form. */
    if (!dot || !isalpha((unsigned char)dot[1]) ||
        (dot - domain == 2 && isdigit((unsigned char)domain[0]) && domain[1] == 'x'))
        return 0;
    length += local + mark;
    return personal_is_stand_in(text, length) ? 0 : length;
}

static size_t ipv4_length(const char *text, size_t size)
{
    size_t length = span(text, MIN_OF(size, INET_ADDRSTRLEN - 1), isdigit, ".");
    char copy[INET_ADDRSTRLEN] = "";
    struct in_addr address;

    length -= length > 0 && text[length - 1] == '.';
    memcpy(copy, text, length);
    if (length == 0 || !ends_word(text, length, size) || inet_pton(AF_INET, copy, &address) != 1)
        return 0;

    uint32_t number = ntohl(address.s_addr);

    return number >> 24 == IN_LOOPBACKNET || number - IPV4_STAND_IN < IPV4_STAND_IN_COUNT ? 0
                                                                                          : length;
}

static size_t ipv6_length(const char *text, size_t size)
{
    enum { SHORTEST = sizeof("fe80::1") - 1 };
    size_t length = span(text, MIN_OF(size, INET6_ADDRSTRLEN - 1), isxdigit, ":");
    char copy[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;

    memcpy(copy, text, length);
    return length >= SHORTEST && ends_word(text, length, size) &&
                   inet_pton(AF_INET6, copy, &address) == 1 &&
                   !text_starts_with(copy, IPV6_STAND_IN)
               ? length
               : 0;
}

static void add_card(struct buffer *out, uint32_t number)
{
    char digits[LONGEST_CARD + 1];
    int length = snprintf(digits, sizeof(digits), CARD_STAND_IN "%07u0", number % 10000000);

    digits[length - 1] = (char)('0' + (10 - luhn_sum(digits)) % 10);
    buffer_add_text(out, digits);
}

static void add_iban(struct buffer *out, uint32_t number)
{
    char iban[LONGEST_IBAN + 1];

    snprintf(iban, sizeof(iban), "DE0000000000%010u", number);
    buffer_printf(out, "DE%02d%s", 98 - iban_remainder(iban), iban + 4);
}

static void add_email(struct buffer *out, uint32_t number)
{
    buffer_printf(out, "scrubbed-%u@example.com", number);
}

static void add_ipv4(struct buffer *out, uint32_t number)
{
    uint32_t address = IPV4_STAND_IN + number % IPV4_STAND_IN_COUNT;

    buffer_printf(out, "%u.%u.%u.%u", address >> 24, address >> 16 & 0xFF, address >> 8 & 0xFF,
                  address & 0xFF);
}

static void add_ipv6(struct buffer *out, uint32_t number)
{
    buffer_printf(out, IPV6_STAND_IN "%x:%x", number >> 16, number & 0xFFFF);
}

static const struct {
    const char *name;
    size_t (*length)(const char *text, size_t size);
    void (*add_stand_in)(struct buffer *out, uint32_t number);
} kinds[PERSONAL_KIND_COUNT] = {
    [PERSONAL_CARD] = {"a card number", card_length, add_card},
    [PERSONAL_IBAN] = {"an IBAN", iban_length, add_iban},
    [PERSONAL_EMAIL] = {"an e-mail address", email_length, add_email},
    [PERSONAL_IPV4] = {"an IP address", ipv4_length, add_ipv4},
    [PERSONAL_IPV6] = {"an IP address", ipv6_length, add_ipv6},
};

size_t personal_length(enum personal_kind kind, const char *text, size_t size)
{
    return kinds[kind].length(text, size);
}

void personal_add_normalized(struct buffer *out, enum personal_kind kind, const char *text,
                             size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '%') {
            buffer_add_char(out, '@');
            i += strlen("40");
        } else if (text[i] != ' ' && (text[i] != '-' || kind != PERSONAL_CARD)) {
            buffer_add_char(out, (char)tolower((unsigned char)text[i]));
        }
    }
}

void personal_add_stand_in(struct buffer *out, enum personal_kind kind, uint32_t number)
{
    kinds[kind].add_stand_in(out, number);
}

bool personal_is_stand_in(const char *text, size_t size)
{
    char copy[LONGEST_IBAN + 1] = "";

    if (size == 0 || size > LONGEST_IBAN)
        return false;
    memcpy(copy, text, size);
    return text_matches(CARD_STAND_IN "????????", copy) || text_matches(IBAN_STAND_IN, copy) ||
           text_matches(EMAIL_STAND_IN, copy);
}

const char *personal_kind_name(enum personal_kind kind)
{
    return kinds[kind].name;
}
