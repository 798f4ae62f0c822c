/* JSON access logs. Operators choose the field names, so each field has a list of usual ones. */
#include <ctype.h>
#include <string.h>

#include "replay/traffic/access_log.h"
#include "replay/traffic/http1.h"
#include "replay/traffic/raw_json.h"
#include "replay/traffic/timestamp.h"
#include "util/text.h"

enum field {
    METHOD,
    TARGET,
    PATH,
    QUERY,
    REQUEST_LINE,
    HOST,
    STATUS,
    TIME,
    BODY,
    BODY_SIZE,
    HEADERS,
    USER_AGENT,
    REFERER,
    CONTENT_TYPE,
    WRAPPED_LINE,
    FIELD_COUNT,
};

enum { LONGEST_KEY = 64, DEEPEST = 3 };

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* In lower case and without punctuation, the most trusted first. */
static const char *const *const field_names[FIELD_COUNT] = {
    [METHOD] = NAMES("requestmethod", "method", "httpmethod", "verb", "httprequestmethod",
                     "reqmethod", "httpverb", "csmethod"),
    [TARGET] = NAMES("requesturi", "requrl", "requri", "requesturl", "urloriginal", "httpurl",
                     "target", "httptarget", "originaluri", "fulluri", "urlfull"),
    /* nginx's $uri is decoded and has no query; Caddy's "uri" and Envoy's "path" are as sent. */
    [PATH] = NAMES("uri", "url", "path", "requestpath", "httppath", "urlpath", "httpuri"),
    [QUERY] = NAMES("args", "querystring", "query", "requestquery", "urlquery"),
    [REQUEST_LINE] = NAMES("request", "requestline", "httprequest", "req"),
    [HOST] = NAMES("httphost", "authority", "requesthost", "host", "vhost", "domain", "servername"),
    [STATUS] = NAMES("status", "responsecode", "statuscode", "responsestatus", "httpstatus",
                     "downstreamstatus", "httpstatuscode", "httpresponsestatuscode", "code"),
    [TIME] = NAMES("msec", "ts", "starttime", "startutc", "timeiso8601", "timestamp", "time",
                   "timelocal", "datetime", "date"),
    [BODY] = NAMES("requestbody", "reqbody", "body", "postdata"),
    [BODY_SIZE] = NAMES("contentlength", "httpcontentlength", "requestcontentlength",
                        "bytesreceived", "bytesread", "requestcontentsize"),
    [HEADERS] = NAMES("headers", "requestheaders"),
    [USER_AGENT] = NAMES("httpuseragent", "useragent", "agent", "ua"),
    [REFERER] = NAMES("httpreferer", "httpreferrer", "referer", "referrer"),
    [CONTENT_TYPE] = NAMES("httpcontenttype", "requestcontenttype", "contenttype"),
    [WRAPPED_LINE] = NAMES("log", "message"),
};

struct fields {
    const struct raw_value *values[FIELD_COUNT];
    size_t ranks[FIELD_COUNT];
};

static void simplify_key(char simple[static LONGEST_KEY], const char *key)
{
    size_t length = 0;

    for (; *key && length < LONGEST_KEY - 1; key++)
        if (isalnum((unsigned char)*key))
            simple[length++] = (char)tolower((unsigned char)*key);
    simple[length] = '\0';
}

static bool suits(enum field field, const struct raw_value *value)
{
    if (field == HEADERS)
        return value->kind == RAW_OBJECT;
    if (field == TIME)
        return timestamp_parse(value->text) > 0;
    /* An empty method or request still says that this is an access log's line. */
    return value->text && (field == METHOD || field == REQUEST_LINE || log_has_value(value->text) ||
                           value->size > 1);
}

static void note(struct fields *fields, const char *key, const struct raw_value *value)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        for (size_t rank = 0; field_names[field][rank]; rank++) {
            const char *name = field_names[field][rank];

            if (*name != *key || strcmp(name, key) != 0)
                continue;
            if ((!fields->values[field] || rank < fields->ranks[field]) && suits(field, value)) {
                fields->values[field] = value;
                fields->ranks[field] = rank;
            }
            return;
        }
    }
}

static void gather(struct fields *fields, const struct raw_value *object, int depth)
{
    for (const struct raw_value *member = object->first; member; member = member->next) {
        char key[LONGEST_KEY];

        simplify_key(key, member->key);
        note(fields, key, member);
        if (member->kind != RAW_OBJECT || depth == DEEPEST || strstr(key, "headers"))
            continue;
        if (!text_starts_with(key, "res") && !text_starts_with(key, "upstream")) {
            gather(fields, member, depth + 1);
        } else if (!fields->values[STATUS]) {
            struct fields response = {0};

            gather(&response, member, depth + 1);
            fields->values[STATUS] = response.values[STATUS];
            fields->ranks[STATUS] = SIZE_MAX;
        }
    }
}

static const char *text_of(const struct fields *fields, enum field field)
{
    const char *text = raw_text(fields->values[field]);

    return log_has_value(text) ? text : NULL;
}

static const char *join_path_and_query(const struct fields *fields, struct arena *arena)
{
    const char *path = text_of(fields, PATH);
    const char *query = text_of(fields, QUERY);

    if (!path || !query || strchr(path, '?'))
        return path;
    return arena_printf(arena, "%s%s%s", path, *query == '?' ? "" : "?", query);
}

static void read_request_line(struct request *request, const struct fields *fields,
                              struct arena *arena)
{
    const struct raw_value *line = fields->values[REQUEST_LINE];

    if (line &&
        http1_parse_request_line(request, arena_strndup(arena, line->text, line->size), line->size))
        return;
    request->method = text_of(fields, METHOD);
    if (fields->values[TARGET])
        request->target = text_of(fields, TARGET);
    else if (line && *line->text == '/')
        request->target = raw_text(line);
    else
        request->target = join_path_and_query(fields, arena);
}

static void read_headers(struct request *request, const struct fields *fields, struct arena *arena)
{
    static const struct {
        enum field field;
        const char *name;
    } singles[] = {
        {USER_AGENT, "User-Agent"}, {REFERER, "Referer"}, {CONTENT_TYPE, "Content-Type"}};

    for (const struct raw_value *header = raw_first(fields->values[HEADERS]); header;
         header = header->next) {
        /* Caddy lists each header's values, and blanks credentials. */
        if (raw_text(header))
            request_add_header(request, header->key, header->text, arena);
        for (const struct raw_value *value = header->first; value; value = value->next)
            if (raw_text(value) && strcmp(value->text, "REDACTED") != 0)
                request_add_header(request, header->key, value->text, arena);
    }
    for (size_t i = 0; i < ARRAY_LEN(singles); i++)
        if (text_of(fields, singles[i].field) && !request_header(request, singles[i].name))
            request_add_header(request, singles[i].name, text_of(fields, singles[i].field), arena);
}

/* Without a type, most frameworks refuse a body before they parse it. */
static void guess_content_type(struct request *request, struct arena *arena)
{
    if (request_header(request, "Content-Type"))
        return;
    if (*request->body == '{' || *request->body == '[')
        request_add_header(request, "Content-Type", "application/json", arena);
    else if (request->body[strcspn(request->body, "= \n")] == '=')
        request_add_header(request, "Content-Type", "application/x-www-form-urlencoded", arena);
}

bool log_parse_json(struct log_entry *entry, const char *line, size_t length, struct arena *arena)
{
    struct raw_parser parser = {.at = line, .end = line + length};
    const struct raw_value *object = raw_take_value(&parser, arena);
    struct request *request = &entry->request;
    struct fields fields = {0};

    raw_parser_release(&parser);
    if (!object)
        return false;
    gather(&fields, object, 0);

    const struct raw_value *wrapped = fields.values[WRAPPED_LINE];
    int64_t status = http_parse_size(text_of(&fields, STATUS));

    if (!fields.values[METHOD] && !fields.values[REQUEST_LINE])
        return wrapped && log_parse_line(entry, wrapped->text, wrapped->size, arena);
    /* Caddy's error and debug lines describe requests too, which its access log then repeats. */
    if (raw_member_text(object, "logger") && raw_member(raw_member(object, "request"), "uri") &&
        !text_starts_with(raw_member_text(object, "logger"), "http.log.access"))
        return false;
    read_request_line(request, &fields, arena);
    read_headers(request, &fields, arena);
    request->host = text_of(&fields, HOST);
    request->status = (int)MIN_OF(status, INT16_MAX);
    request->time_ns = timestamp_parse(text_of(&fields, TIME));
    entry->body_size = http_parse_size(text_of(&fields, BODY_SIZE));
    if (fields.values[BODY]) {
        request->body = fields.values[BODY]->text;
        request->body_size = fields.values[BODY]->size;
        guess_content_type(request, arena);
    }
    return true;
}
