#include "replay/traffic/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "util/clock.h"

enum { TM_FIRST_YEAR = 1900, FIRST_YEAR = 1970, LAST_YEAR = 2200, MONTH_NAME_LENGTH = 3 };

#define FIRST_LIKELY_SECOND 100000000   /* a smaller number is a duration or an address */
#define LAST_SECOND INT64_C(7258118400) /* of LAST_YEAR; later ones overflow in nanoseconds */

static bool take_digits(const char **at, int count, int *number)
{
    *number = 0;
    for (int i = 0; i < count; i++, (*at)++) {
        if (!isdigit((unsigned char)**at))
            return false;
        *number = *number * 10 + (**at - '0');
    }
    return true;
}

static bool take_one_of(const char **at, const char *bytes)
{
    if (!**at || !strchr(bytes, **at))
        return false;
    (*at)++;
    return true;
}

static bool take_month_name(const char **at, int *month)
{
    static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

    for (const char *name = names; *name; name += MONTH_NAME_LENGTH) {
        if (strncmp(*at, name, MONTH_NAME_LENGTH) == 0) {
            *month = (int)(name - names) / MONTH_NAME_LENGTH + 1;
            *at += MONTH_NAME_LENGTH;
            return true;
        }
    }
    return false;
}

static bool take_date(const char **at, struct tm *date)
{
    const char *start = *at;

    if (take_digits(at, 4, &date->tm_year))
        return take_one_of(at, "-/") && take_digits(at, 2, &date->tm_mon) &&
               take_one_of(at, "-/") && take_digits(at, 2, &date->tm_mday);
    *at = start;
    return take_digits(at, 2, &date->tm_mday) && take_one_of(at, "/") &&
           take_month_name(at, &date->tm_mon) && take_one_of(at, "/") &&
           take_digits(at, 4, &date->tm_year);
}

static bool take_clock(const char **at, struct tm *date)
{
    return take_one_of(at, "T: ") && take_digits(at, 2, &date->tm_hour) && take_one_of(at, ":") &&
           take_digits(at, 2, &date->tm_min) && take_one_of(at, ":") &&
           take_digits(at, 2, &date->tm_sec);
}

static int64_t take_fraction_ns(const char **at, int64_t unit_ns)
{
    int64_t fraction_ns = 0;

    if (!take_one_of(at, ".,"))
        return 0;
    for (; isdigit((unsigned char)**at); (*at)++) {
        unit_ns /= 10;
        fraction_ns += (**at - '0') * unit_ns;
    }
    return fraction_ns;
}

static int64_t zone_offset_ns(const char *at)
{
    int hours = 0;
    int minutes = 0;

    take_one_of(&at, " ");

    int sign = *at == '-' ? -1 : 1;

    if (!take_one_of(&at, "+-") || !take_digits(&at, 2, &hours))
        return 0;
    take_one_of(&at, ":");
    take_digits(&at, 2, &minutes);
    return sign * (hours * NS_PER_HOUR + minutes * NS_PER_MINUTE);
}

static int64_t parse_epoch(const char *at)
{
    int64_t number = 0;

    for (; isdigit((unsigned char)*at); at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return 0;
    if (*at == '-' || *at == '/' || number < FIRST_LIKELY_SECOND)
        return 0;
    for (int64_t unit_ns = NS_PER_SECOND; unit_ns > 0; unit_ns /= 1000)
        if (number < LAST_SECOND * (NS_PER_SECOND / unit_ns))
            return number * unit_ns + take_fraction_ns(&at, unit_ns);
    return 0;
}

int64_t timestamp_parse(const char *text)
{
    struct tm date = {0};
    const char *at = text;

    if (!text)
        return 0;
    at += *at == '[';
    if (!take_date(&at, &date) || !take_clock(&at, &date))
        return parse_epoch(text);
    if (date.tm_year < FIRST_YEAR || date.tm_year >= LAST_YEAR)
        return 0;
    date.tm_year -= TM_FIRST_YEAR;
    date.tm_mon--;

    int64_t time_ns = timegm(&date) * NS_PER_SECOND + take_fraction_ns(&at, NS_PER_SECOND);

    return time_ns - zone_offset_ns(at);
}

void timestamp_add_iso(struct buffer *out, int64_t time_ns)
{
    time_t seconds = time_ns / NS_PER_SECOND;
    int64_t fraction = time_ns % NS_PER_SECOND;
    int decimals = 9;
    struct tm date;
    char text[sizeof("1970-01-01T00:00:00")];

    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &date));
    for (; decimals > 3 && fraction % 1000 == 0; decimals -= 3)
        fraction /= 1000;
    buffer_printf(out, "%s.%0*" PRId64 "Z", text, decimals, fraction);
}
