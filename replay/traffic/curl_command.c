#include "replay/traffic/curl_command.h"

#include <string.h>

#include "replay/traffic/draft.h"
#include "util/text.h"

/* Options that take a value and do not change the request. Any other is taken to be a switch. */
#define IGNORED_LETTERS "cCDEKmoPQrtUwxyYz"
#define IGNORED_NAMES                                                                              \
    "cacert, capath, cert, cert-type, ciphers, config, connect-timeout, connect-to, cookie-jar, "  \
    "dump-header, interface, key, key-type, limit-rate, max-filesize, max-redirs, max-time, "      \
    "noproxy, output, output-dir, proto, proxy, proxy-header, proxy-user, range, resolve, retry, " \
    "retry-delay, retry-max-time, stderr, trace, trace-ascii, unix-socket, write-out"

struct curl_command {
    struct draft draft;
    struct strlist urls;
    const char *method;
    const char *implied_method;
    bool puts_data_in_query;
};

static void set_method(struct curl_command *command, const char *value)
{
    command->method = value;
}

static void add_url(struct curl_command *command, const char *value)
{
    strlist_add(&command->urls, value);
}

/* "Name;" sends an empty header, and "Name:" none. */
static void add_header(struct curl_command *command, const char *line)
{
    size_t length = strcspn(line, ":;");
    AUTO_FREE char *name = xstrndup(line, length);
    AUTO_FREE char *rest = xstrdup(line[length] ? line + length + 1 : "");
    const char *value = text_trim(rest);

    if (*value || line[length] == ';')
        draft_add_header(&command->draft, name, value);
}

static void add_raw_data(struct curl_command *command, const char *value)
{
    struct draft *draft = &command->draft;

    buffer_printf(&draft->body, "%s%s", draft->body.length > 0 ? "&" : "", value);
    draft->default_type = "application/x-www-form-urlencoded";
    command->implied_method = "POST";
}

static void add_data(struct curl_command *command, const char *value)
{
    command->draft.request.body_is_lost |= *value == '@';
    add_raw_data(command, value);
}

static void add_encoded_data(struct curl_command *command, const char *value)
{
    const char *separator = value + strcspn(value, "=@");
    AUTO_BUFFER encoded = {0};

    command->draft.request.body_is_lost |= *separator == '@';
    if (*separator && separator > value)
        buffer_add(&encoded, value, (size_t)(separator + 1 - value));
    text_add_url_encoded(&encoded, *separator ? separator + 1 : value, "");
    add_raw_data(command, buffer_text(&encoded));
}

static void add_json(struct curl_command *command, const char *value)
{
    add_data(command, value);
    command->draft.default_type = "application/json";
    if (!request_header(&command->draft.request, "Accept"))
        draft_add_header(&command->draft, "Accept", "application/json");
}

static void add_form_string(struct curl_command *command, const char *field)
{
    size_t length = strcspn(field, "=");
    AUTO_FREE char *name = xstrndup(field, length);

    draft_add_form_part(&command->draft, name, field[length] ? field + length + 1 : "");
    command->implied_method = "POST";
}

/* Postman writes each value in quotes, which curl takes off. */
static void add_form_field(struct curl_command *command, const char *field)
{
    int name_length = (int)strcspn(field, "=");
    const char *value = field[name_length] ? field + name_length + 1 : "";
    int quotes = strlen(value) > 1 && *value == '"' && text_ends_with(value, "\"");
    AUTO_FREE char *plain =
        xasprintf("%.*s=%.*s", name_length, field, (int)strlen(value) - 2 * quotes, value + quotes);

    command->draft.request.body_is_lost |= *value == '@' || *value == '<';
    add_form_string(command, plain);
}

static void add_upload(struct curl_command *command, UNUSED const char *file)
{
    command->draft.request.body_is_lost = true;
    command->implied_method = "PUT";
}

static void add_user(struct curl_command *command, const char *value)
{
    draft_add_basic_auth(&command->draft, value);
}

static void add_bearer(struct curl_command *command, const char *token)
{
    AUTO_FREE char *value = xasprintf("Bearer %s", token);

    draft_add_header(&command->draft, "Authorization", value);
}

/* Without a "=", the value names a file. */
static void add_cookies(struct curl_command *command, const char *value)
{
    if (strchr(value, '='))
        draft_add_header(&command->draft, "Cookie", value);
}

static void add_agent(struct curl_command *command, const char *value)
{
    draft_add_header(&command->draft, "User-Agent", value);
}

static void add_referer(struct curl_command *command, const char *value)
{
    draft_add_header(&command->draft, "Referer", value);
}

static void use_get(struct curl_command *command, UNUSED const char *nothing)
{
    command->puts_data_in_query = true;
}

static void use_head(struct curl_command *command, UNUSED const char *nothing)
{
    command->method = command->method ? command->method : "HEAD";
}

static void accept_compression(struct curl_command *command, UNUSED const char *nothing)
{
    if (!request_header(&command->draft.request, "Accept-Encoding"))
        draft_add_header(&command->draft, "Accept-Encoding", "deflate, gzip");
}

static const struct curl_flag {
    const char *name;
    void (*apply)(struct curl_command *command, const char *value);
    char letter;
    bool is_switch;
} flags[] = {
    {"request", set_method, 'X'},
    {"url", add_url},
    {"header", add_header, 'H'},
    {"data", add_data, 'd'},
    {"data-ascii", add_data},
    {"data-binary", add_data},
    {"data-raw", add_raw_data},
    {"data-urlencode", add_encoded_data},
    {"json", add_json},
    {"form", add_form_field, 'F'},
    {"form-string", add_form_string},
    {"upload-file", add_upload, 'T'},
    {"user", add_user, 'u'},
    {"oauth2-bearer", add_bearer},
    {"cookie", add_cookies, 'b'},
    {"user-agent", add_agent, 'A'},
    {"referer", add_referer, 'e'},
    {"get", use_get, 'G', true},
    {"head", use_head, 'I', true},
    {"compressed", accept_compression, 0, true},
};

/* Give a name or a letter. Returns whether the option used up `value`, which may be NULL. */
static bool apply_flag(struct curl_command *command, const char *name, char letter,
                       const char *value)
{
    for (const struct curl_flag *flag = flags; flag < flags + ARRAY_LEN(flags); flag++) {
        if (name ? text_equal(flag->name, name) : flag->letter == letter) {
            flag->apply(command, value ? value : "");
            return !flag->is_switch;
        }
    }
    return name ? http_list_has(IGNORED_NAMES, name) : strchr(IGNORED_LETTERS, letter) != NULL;
}

/* Returns whether the next word was used up too, as in "-sX POST" but not in "-XPOST". */
static bool apply_word(struct curl_command *command, const char *word, const char *next)
{
    if (text_starts_with(word, "--"))
        return apply_flag(command, word + 2, 0, next);
    if (*word != '-') {
        add_url(command, word);
        return false;
    }
    for (const char *letter = word + 1; *letter; letter++)
        if (apply_flag(command, NULL, *letter, letter[1] ? letter + 1 : next))
            return !letter[1];
    return false;
}

static int offer_urls(struct curl_command *command, struct sink *sink, struct error *err)
{
    struct draft *draft = &command->draft;
    AUTO_FREE char *query = command->puts_data_in_query ? buffer_detach(&draft->body) : xstrdup("");

    if (command->puts_data_in_query)
        command->implied_method = draft->default_type = NULL;
    draft->request.method = command->implied_method ? command->implied_method : "GET";
    if (command->method)
        draft->request.method = command->method;
    draft_close(draft);
    for (size_t i = 0; i < command->urls.count; i++) {
        const char *base = command->urls.items[i];
        const char *separator = strchr(base, '?') ? "&" : "?";
        AUTO_FREE char *url = xasprintf("%s%s%s", base, *query ? separator : "", query);

        if (draft_offer(draft, url, sink, err) < 0)
            return -1;
    }
    return command->urls.count > 0 ? 0 : sink_skip(sink, SKIP_MALFORMED);
}

int curl_command_offer(const struct strlist *words, struct sink *sink, struct error *err)
{
    struct curl_command command = {0};

    for (size_t i = 1; i < words->count; i++)
        i += apply_word(&command, words->items[i], words->items[i + 1]);

    int status = offer_urls(&command, sink, err);

    draft_release(&command.draft);
    strlist_release(&command.urls);
    return status;
}
