/* A list that a person wrote: on each line a URL or a path, perhaps after a method, or a curl
 * command. */
#include <string.h>

#include "replay/traffic/curl_command.h"
#include "replay/traffic/draft.h"
#include "replay/traffic/formats.h"
#include "replay/traffic/shell_words.h"
#include "util/text.h"

#define SPACE " \t\r\n"
#define LARGEST_LIST ((size_t)64 << 20)

static const char *skip_comments(const char *text)
{
    for (text += strspn(text, SPACE); *text == '#'; text += strspn(text, SPACE))
        text += strcspn(text, "\n");
    return text;
}

static bool is_curl(const char *word, size_t length)
{
    return (length == strlen("curl") && text_starts_with(word, "curl")) ||
           (length == strlen("curl.exe") && text_starts_with(word, "curl.exe"));
}

static bool starts_with_url(const char *text)
{
    size_t host = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789.-:");

    return text[host] == '/' && (host == 0 || strcspn(text, ".:") < host);
}

/* The URL on a line such as "GET /items", which may end in a version or a comment; else NULL. */
static const char *find_url(const char *line)
{
    const char *url = line + strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

    url += url > line ? strspn(url, " \t") : 0;

    const char *rest = url + strcspn(url, SPACE);

    rest += strspn(rest, " \t\r");
    if (text_starts_with(rest, "HTTP/"))
        rest += strspn(rest, "HTP/0123456789. \t\r");
    return starts_with_url(url) && (!*rest || strchr("\n#", *rest)) ? url : NULL;
}

bool url_list_sniff(const char *start, UNUSED size_t size)
{
    if (find_url(skip_comments(start)))
        return true;
    for (const char *line = start; *line; line += strcspn(line, "\n")) {
        line += strspn(line, SPACE "$");
        if (is_curl(line, strcspn(line, SPACE)))
            return true;
    }
    return false;
}

static int offer_line(const char *line, const char *url, struct sink *sink, struct error *err)
{
    AUTO_FREE char *method = xstrndup(line, strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    AUTO_FREE char *whole = xstrndup(url, strcspn(url, SPACE));
    struct draft draft = {.request.method = *method ? method : "GET"};

    return draft_offer(&draft, whole, sink, err);
}

static int read_item(struct shell_reader *reader, struct error *err)
{
    const char *line = reader->at;
    const char *url = find_url(line);
    AUTO_STRLIST words = {0};

    if (url) {
        reader->at += strcspn(line, "\n");
        return offer_line(line, url, reader->sink, err);
    }

    bool is_whole = shell_read_command(reader, &words);

    if (words.count > 0 && is_curl(words.items[0], strlen(words.items[0])))
        return is_whole ? curl_command_offer(&words, reader->sink, err)
                        : sink_skip(reader->sink, SKIP_CUT_OFF);
    if (is_whole && (words.count == 0 || http_list_has("set, echo, sleep", words.items[0])))
        return 0;
    /* An apostrophe in a stray line must not swallow the lines after it. */
    reader->at = line + strcspn(line, "\n");
    return sink_skip(reader->sink, SKIP_MALFORMED);
}

static void remove_carriage_returns(struct buffer *text)
{
    size_t kept = 0;

    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    buffer_set_length(text, kept);
}

/* For cmd.exe, browsers put a caret before each special character and each line break. */
static void remove_carets(struct buffer *text)
{
    size_t kept = 0;

    for (const char *at = text->data; *at; at++) {
        bool is_escaped = at[0] == '^' && at[1];

        at += is_escaped;
        if (!is_escaped || *at != '\n')
            text->data[kept++] = *at;
    }
    buffer_set_length(text, kept);
}

int url_list_read(struct input *input, struct sink *sink, struct error *err)
{
    AUTO_BUFFER text = {0};
    struct shell_reader reader = {.sink = sink};
    int status = input_read_all(input, LARGEST_LIST, &text, err);

    if (status == 0 && strlen(buffer_text(&text)) < text.length)
        status =
            error_set(err, "byte %zu is a NUL, which no list of requests holds", strlen(text.data));
    remove_carriage_returns(&text);
    if (status == 0 && strstr(buffer_text(&text), "curl ^\""))
        remove_carets(&text);
    for (reader.at = skip_comments(buffer_text(&text)); status == 0 && *reader.at;
         reader.at = skip_comments(reader.at))
        status = read_item(&reader, err);
    strlist_release(&reader.variables);
    return status;
}
