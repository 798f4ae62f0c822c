#include "profile/format/perf_header.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

/* perf pads a period to 10 columns and a pid to at most 7, which tells the two apart. */
enum { MOST_WORDS = 16, PERIOD_WIDTH = 10, LONGEST_NUMBER = 20 };

struct header_word {
    char *start;
    size_t length;
};

struct header_words {
    struct header_word at[MOST_WORDS];
    size_t count;
};

static char *word_end(struct header_word word)
{
    return word.start + word.length;
}

static void split_words(struct header_words *words, char *line)
{
    words->count = 0;
    while (*(line += strspn(line, BLANKS)) && words->count < MOST_WORDS) {
        words->at[words->count] = (struct header_word){line, strcspn(line, BLANKS)};
        line = word_end(words->at[words->count++]);
    }
}

static bool is_number(struct header_word word)
{
    return strspn(word.start, DIGITS) == word.length && word.length <= LONGEST_NUMBER;
}

static bool is_pid(struct header_word word)
{
    return strspn(word.start, DIGITS "/-") == word.length &&
           isdigit((unsigned char)word_end(word)[-1]);
}

static bool is_cpu(struct header_word word)
{
    return word.start[0] == '[' && word_end(word)[-1] == ']' &&
           strspn(word.start + 1, DIGITS "-") == word.length - 2;
}

static bool is_time(struct header_word word)
{
    size_t whole = strspn(word.start, DIGITS);

    return whole > 0 && whole <= LONGEST_NUMBER && word.start[whole] == '.' &&
           word_end(word)[-1] == ':' &&
           whole + strspn(word.start + whole + 1, DIGITS) + strlen(".:") == word.length;
}

static bool is_event(struct header_word word)
{
    return isalpha((unsigned char)word.start[0]) && word_end(word)[-1] == ':';
}

static bool is_period(const struct header_words *words, size_t at)
{
    if (at == 0 || at >= words->count || !is_number(words->at[at]))
        return false;

    struct header_word before = words->at[at - 1];
    bool has_event = at + 1 < words->count && is_event(words->at[at + 1]);
    size_t width = (size_t)(word_end(words->at[at]) - word_end(before)) - 1;

    if (is_time(before) || is_cpu(before))
        return has_event || at + 1 == words->count || width == PERIOD_WIDTH;
    return has_event && at > 1 && is_pid(before) && width >= PERIOD_WIDTH;
}

/* The thread's name is what precedes the pid and the CPU, which end before word `end`. */
static void take_thread(struct perf_header *header, const struct header_words *words, size_t end)
{
    end -= end > 0 && is_cpu(words->at[end - 1]);
    end -= end > 0 && is_pid(words->at[end - 1]);
    header->thread = words->at[0].start;
    header->thread_length = end > 0 ? (size_t)(word_end(words->at[end - 1]) - header->thread) : 0;
}

static size_t find_first_field(const struct header_words *words)
{
    for (size_t at = 0; at < words->count; at++)
        if (is_time(words->at[at]))
            return at;
    for (size_t at = 2; at < words->count; at++)
        if (is_event(words->at[at]) && (is_pid(words->at[at - 1]) || is_cpu(words->at[at - 1])))
            return is_period(words, at - 1) ? at - 1 : at;
    return words->count;
}

bool perf_header_parse(struct perf_header *header, char *line)
{
    struct header_words words;

    split_words(&words, line);

    size_t at = find_first_field(&words);

    if (at >= words.count)
        return false;
    *header = (struct perf_header){.seconds = -1, .period = -1};
    take_thread(header, &words, at);
    if (is_time(words.at[at]))
        header->seconds = strtod(words.at[at++].start, NULL);
    if (is_period(&words, at))
        header->period = strtod(words.at[at++].start, NULL);
    if (at < words.count && is_event(words.at[at])) {
        header->event = words.at[at].start;
        header->event_length = words.at[at++].length - 1;
    }
    header->rest = word_end(words.at[at - 1]);
    header->rest += strspn(header->rest, BLANKS);
    return true;
}

bool perf_header_parse_bare(struct perf_header *header, char *line)
{
    struct header_words words;

    split_words(&words, line);
    if (words.count < 2 ||
        !(is_pid(words.at[words.count - 1]) || is_cpu(words.at[words.count - 1])))
        return false;
    *header = (struct perf_header){.seconds = -1, .period = -1, .rest = line + strlen(line)};
    take_thread(header, &words, words.count);
    return true;
}
