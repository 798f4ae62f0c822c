#include "util/units.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Leaves room to add a quantity to a timestamp. */
#define LARGEST_QUANTITY 4e18

struct unit {
    const char *name;
    double factor;
};

static const struct unit duration_units[] = {
    {"ns", 1},     {"us", 1e3},   {"ms", 1e6},    {"s", 1e9},      {"m", 60e9},
    {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {"w", 604800e9}, {NULL, 0},
};

static const struct unit size_units[] = {
    {"", 1},       {"b", 1},      {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},     {"k", 0x1p10},
    {"m", 0x1p20}, {"g", 0x1p30}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {NULL, 0},
};

/* Reads digits with at most one point, which strtod alone would not insist on. */
static const char *read_decimal(const char *text, double *number)
{
    char digits[64];
    size_t length = strspn(text, "0123456789.");
    char *end = NULL;

    if (length == 0 || length >= sizeof(digits))
        return NULL;
    memcpy(digits, text, length);
    digits[length] = '\0';
    *number = strtod(digits, &end);
    return *end ? NULL : text + length + strspn(text + length, " ");
}

/* Adds one "NUMBER UNIT" to `*sum`. Returns what follows it, or NULL. */
static const char *read_quantity(const char *text, const struct unit *units, double *sum)
{
    double number = 0;
    size_t length = 0;

    text = read_decimal(text, &number);
    if (!text)
        return NULL;
    while (isalpha((unsigned char)text[length]))
        length++;
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncasecmp(units->name, text, length) == 0) {
            *sum += number * units->factor;
            return *sum <= LARGEST_QUANTITY ? text + length : NULL;
        }
    }
    return NULL;
}

int units_parse_count(const char *text, int64_t *count, struct error *err)
{
    char *end = NULL;

    errno = 0;

    long long value = strtoll(text, &end, 10);

    if (!isdigit((unsigned char)*text) || *end || errno)
        return error_set(err, "'%s' is not a whole number from 0 up", text);
    *count = value;
    return 0;
}

int units_parse_number(const char *text, double *number, struct error *err)
{
    const char *rest = read_decimal(text + (*text == '-' || *text == '+'), number);

    if (!rest || *rest)
        return error_set(err, "'%s' is not a number such as 2 or 0.5", text);
    if (*text == '-')
        *number = -*number;
    return 0;
}

int units_parse_duration(const char *text, int64_t *duration_ns, struct error *err)
{
    double sum = 0;
    const char *rest = strcmp(text, "0") == 0 ? "" : read_quantity(text, duration_units, &sum);

    while (rest && *rest)
        rest = read_quantity(rest, duration_units, &sum);
    if (!rest)
        return error_set(err, "'%s' is not a duration such as 500ms, 60s, 5m or 30d", text);
    *duration_ns = llround(sum);
    return 0;
}

int units_parse_size(const char *text, int64_t *bytes, struct error *err)
{
    double sum = 0;
    const char *rest = read_quantity(text, size_units, &sum);

    if (!rest || *rest)
        return error_set(err, "'%s' is not a size such as 4096, 64kB or 10MiB", text);
    *bytes = llround(sum);
    return 0;
}

int units_parse_percent(const char *text, double *fraction, struct error *err)
{
    double number = 0;
    const char *rest = read_decimal(text + (*text == '+'), &number);

    if (!rest || strcmp(rest, "%") != 0)
        return error_set(err, "'%s' is not a percentage such as 3%% or 0.5%%", text);
    *fraction = number / 100;
    return 0;
}

/* Two significant digits, or all that stand before the point. */
static struct short_text rounded(double value, const char *suffix)
{
    struct short_text out;
    double size = fabs(value);
    int decimals = size >= 9.95 || size == 0 ? 0 : size >= 0.995 ? 1 : size >= 0.0095 ? 2 : 3;
    int length = snprintf(out.text, sizeof(out.text) - 8, "%.*f", decimals, value);

    length = MIN_OF(length, (int)sizeof(out.text) - 9);
    while (decimals && out.text[length - 1] == '0')
        length--;
    if (out.text[length - 1] == '.')
        length--;
    snprintf(out.text + length, sizeof(out.text) - (size_t)length, "%s", suffix);
    return out;
}

struct short_text units_duration(double duration_ns)
{
    double size = fabs(duration_ns);

    if (size >= 2 * 86400e9)
        return rounded(round(duration_ns / 86400e9), " days");
    if (size >= 2 * 3600e9)
        return rounded(round(duration_ns / 3600e9), " hours");
    if (size >= 180e9)
        return rounded(round(duration_ns / 60e9), " min");
    if (size >= 1e9)
        return rounded(duration_ns / 1e9, " s");
    if (size >= 1e6)
        return rounded(duration_ns / 1e6, " ms");
    return size >= 1e3 ? rounded(duration_ns / 1e3, " µs") : rounded(duration_ns, " ns");
}

struct short_text units_size(double bytes)
{
    static const char *const names[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    size_t step = 0;

    for (; fabs(bytes) >= 1024 && step + 1 < ARRAY_LEN(names); step++)
        bytes /= 1024;
    return rounded(bytes, names[step]);
}

struct short_text units_percent(double fraction)
{
    return rounded(fraction * 100, "%");
}

struct short_text units_count(double count)
{
    struct short_text out = {{0}};
    char digits[20];
    size_t used = 0;

    snprintf(digits, sizeof(digits), "%.0f", fabs(count));
    if (count <= -0.5)
        out.text[used++] = '-';
    for (size_t i = 0, length = strlen(digits); i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            out.text[used++] = ',';
        out.text[used++] = digits[i];
    }
    return out;
}
