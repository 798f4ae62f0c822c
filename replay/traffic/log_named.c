/* Log lines whose fields have names. Operators choose the field names, so each field has a list of
 * usual ones. */
#include <ctype.h>
#include <string.h>

#include "replay/traffic/access_log.h"
#include "replay/traffic/http1.h"
#include "replay/traffic/timestamp.h"
#include "util/text.h"

enum log_field {
    METHOD,
    TARGET,
    PATH,
    QUERY,
    REWRITTEN_QUERY,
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
    COOKIE,
    AUTHORIZATION,
    WRAPPED_LINE,
    FIELD_COUNT,
};

enum { LONGEST_KEY = 64, DEEPEST = 3, RANK_OF_AN_ENDING = 100 };

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* In lower case and without punctuation, the most trusted first. */
static const char *const *const field_names[FIELD_COUNT] = {
    [METHOD] = NAMES("requestmethod", "method", "httpmethod", "verb", "httprequestmethod",
                     "reqmethod", "httpverb", "csmethod"),
    [TARGET] = NAMES("originalrequesturiwithargs", "requesturi", "clientrequesturi", "requrl",
                     "requri", "requesturl", "urloriginal", "originalurl", "httpurl", "target",
                     "httptarget", "originaluri", "fulluri", "urlfull", "xenvoyoriginpath",
                     "xenvoyoriginalpath", "csuri"),
    /* nginx's $uri is decoded and has no query; Caddy's "uri" and Envoy's "path" are as sent. */
    [PATH] =
        NAMES("uri", "url", "path", "requestpath", "httppath", "urlpath", "httpuri", "csuristem"),
    [QUERY] = NAMES("query", "requestquery", "urlquery", "csuriquery"),
    /* nginx may have rewritten these, so they complete only a path, and never a whole target. */
    [REWRITTEN_QUERY] = NAMES("args", "querystring"),
    [REQUEST_LINE] = NAMES("request", "requestline", "httprequest", "req"),
    [HOST] = NAMES("httphost", "authority", "requesthost", "xhostheader", "originalhost",
                   "clientrequesthost", "host", "cshost", "vhost", "domain", "domainname",
                   "servername", "serveraddress"),
    [STATUS] = NAMES("status", "responsecode", "statuscode", "responsestatus", "httpstatus",
                     "downstreamstatus", "httpstatuscode", "httpresponsestatuscode", "scstatus",
                     "edgeresponsestatus", "code"),
    [TIME] = NAMES("msec", "ts", "starttime", "startutc", "startedat", "timeiso8601",
                   "edgestarttimestamp", "requesttimeepoch", "timestamp", "time", "timelocal",
                   "datetime", "date"),
    [BODY] = NAMES("requestbody", "reqbody", "body", "postdata"),
    [BODY_SIZE] = NAMES("contentlength", "httpcontentlength", "requestcontentlength",
                        "bytesreceived", "bytesread", "requestcontentsize"),
    [HEADERS] = NAMES("headers", "requestheaders"),
    [USER_AGENT] = NAMES("httpuseragent", "useragent", "useragentoriginal", "agent", "ua"),
    [REFERER] = NAMES("httpreferer", "httpreferrer", "referer", "referrer"),
    [CONTENT_TYPE] = NAMES("httpcontenttype", "requestcontenttype", "contenttype"),
    [COOKIE] = NAMES("httpcookie", "cscookie", "requestcookie"),
    [AUTHORIZATION] = NAMES("httpauthorization", "requestauthorization"),
    [WRAPPED_LINE] = NAMES("log", "message", "textpayload", "msg", "line"),
};

/* Failing those, any name that ends in one of these will do, if its value has the right form. */
static const char *const *const field_endings[FIELD_COUNT] = {
    [METHOD] = NAMES("method"),
    [PATH] = NAMES("uri", "url", "path"),
    [REWRITTEN_QUERY] = NAMES("querystring", "query", "queryparams"),
    [STATUS] = NAMES("statuscode", "responsecode", "status"),
    [TIME] = NAMES("timestamp", "time"),
    [USER_AGENT] = NAMES("useragent"),
    [REFERER] = NAMES("referer", "referrer"),
};

struct log_fields {
    const struct raw_value *values[FIELD_COUNT];
    size_t ranks[FIELD_COUNT];
};

static void append_simplified(char simple[static LONGEST_KEY], const char *key)
{
    size_t length = strlen(simple);

    for (; *key && length < LONGEST_KEY - 1; key++)
        if (isalnum((unsigned char)*key))
            simple[length++] = (char)tolower((unsigned char)*key);
    simple[length] = '\0';
}

static bool suits(enum log_field field, const struct raw_value *value)
{
    if (field == HEADERS)
        return value->kind == RAW_OBJECT;
    if (field == TIME)
        return timestamp_parse(value->text) > 0;
    /* Log shippers put the message's level under "status". */
    if (field == STATUS)
        return value->text && isdigit((unsigned char)*value->text);
    if ((field == QUERY || field == REWRITTEN_QUERY) && value->kind == RAW_OBJECT)
        return value->first;
    /* An empty method or request still says that this is an access log's line. */
    return value->text && (field == METHOD || field == REQUEST_LINE || log_has_value(value->text) ||
                           value->size > 1);
}

static bool has_form_of(enum log_field field, const char *text)
{
    if (field == METHOD)
        return method_is_standard(text);
    if (field == PATH)
        return text && (*text == '/' || text_starts_with(text, "http"));
    if (field == REWRITTEN_QUERY)
        return text && strchr(text, '=') && !strchr(text, ' ');
    return field != STATUS || http_parse_status(text) > 0;
}

static void keep_best(struct log_fields *fields, enum log_field field, size_t rank,
                      const struct raw_value *value)
{
    if ((!fields->values[field] || rank < fields->ranks[field]) && suits(field, value)) {
        fields->values[field] = value;
        fields->ranks[field] = rank;
    }
}

static bool note_by_name(struct log_fields *fields, const char *key, const struct raw_value *value)
{
    for (enum log_field field = 0; field < FIELD_COUNT; field++) {
        for (size_t rank = 0; field_names[field][rank]; rank++) {
            const char *name = field_names[field][rank];

            if (*name == *key && strcmp(name, key) == 0) {
                keep_best(fields, field, rank, value);
                return true;
            }
        }
    }
    return false;
}

static void note_by_ending(struct log_fields *fields, const char *key,
                           const struct raw_value *value)
{
    for (enum log_field field = 0; field < FIELD_COUNT; field++) {
        if (fields->values[field] || !field_endings[field] || !has_form_of(field, value->text))
            continue;
        for (size_t i = 0; field_endings[field][i]; i++)
            if (text_ends_with(key, field_endings[field][i]) &&
                (field != PATH || (!strstr(key, "refer") && !strstr(key, "file"))))
                keep_best(fields, field, RANK_OF_AN_ENDING, value);
    }
}

static void gather(struct log_fields *fields, const struct raw_value *object, int depth)
{
    for (const struct raw_value *member = object->first; member; member = member->next) {
        char key[LONGEST_KEY] = "";
        char with_parent[LONGEST_KEY] = "";

        append_simplified(key, member->key);
        append_simplified(with_parent, object->key ? object->key : "");
        append_simplified(with_parent, member->key);
        if (!note_by_name(fields, key, member) &&
            (depth == 0 || !note_by_name(fields, with_parent, member)))
            note_by_ending(fields, key, member);
        if (member->kind != RAW_OBJECT || depth == DEEPEST || strstr(key, "headers") ||
            strstr(key, "query") || strstr(key, "params"))
            continue;
        if (!text_starts_with(key, "res") && !text_starts_with(key, "upstream")) {
            gather(fields, member, depth + 1);
            continue;
        }

        struct log_fields response = {0};

        gather(&response, member, depth + 1);
        if (response.values[STATUS])
            keep_best(fields, STATUS, RANK_OF_AN_ENDING - 1, response.values[STATUS]);
    }
}

static const char *text_of(const struct log_fields *fields, enum log_field field)
{
    const char *text = raw_text(fields->values[field]);

    return log_has_value(text) ? text : NULL;
}

static void add_parameter(struct buffer *query, const char *name, const struct raw_value *value)
{
    if (!raw_text(value))
        return;
    buffer_add_text(query, query->length > 0 ? "&" : "");
    text_add_url_encoded(query, name, "");
    buffer_add_char(query, '=');
    text_add_url_encoded(query, value->text, "");
}

/* The query is a text, or an object of its parameters. */
static const char *with_query(const char *path, const struct raw_value *logged, struct arena *arena)
{
    AUTO_BUFFER query = {0};

    if (!path || !logged || strchr(path, '?'))
        return path;
    if (log_has_value(raw_text(logged)) && !strchr(logged->text, ' '))
        buffer_add_text(&query, logged->text + (*logged->text == '?'));
    for (const struct raw_value *member = logged->first; member; member = member->next) {
        add_parameter(&query, member->key, member);
        for (const struct raw_value *item = member->first; item; item = item->next)
            add_parameter(&query, member->key, item);
    }
    return query.length > 0 ? arena_printf(arena, "%s?%s", path, query.data) : path;
}

static void read_request_line(struct request *request, const struct log_fields *fields,
                              struct arena *arena)
{
    const struct raw_value *line = fields->values[REQUEST_LINE];

    if (line &&
        http1_parse_request_line(request, arena_strndup(arena, line->text, line->size), line->size))
        return;

    char *target = line && raw_text(line) ? arena_strdup(arena, line->text) : NULL;
    const char *method = target && *target != '/' ? strsep(&target, " ") : NULL;

    request->method = text_of(fields, METHOD);
    if (!request->method && method_is_standard(method))
        request->method = method;
    if (fields->values[TARGET])
        request->target = text_of(fields, TARGET);
    else if (target && *target == '/')
        request->target = target;
    else
        request->target = with_query(text_of(fields, PATH), fields->values[REWRITTEN_QUERY], arena);
    request->target = with_query(request->target, fields->values[QUERY], arena);
}

static int64_t read_time(const struct log_fields *fields, const struct raw_value *object,
                         struct arena *arena)
{
    const char *date = raw_member_text(object, "date");
    const char *clock = raw_member_text(object, "time");

    if (!fields->values[TIME] && date && clock)
        return timestamp_parse(arena_printf(arena, "%s %s", date, clock));
    return timestamp_parse(text_of(fields, TIME));
}

static void read_headers(struct request *request, const struct log_fields *fields,
                         struct arena *arena)
{
    static const struct {
        enum log_field field;
        const char *name;
    } singles[] = {{USER_AGENT, "User-Agent"},
                   {REFERER, "Referer"},
                   {CONTENT_TYPE, "Content-Type"},
                   {COOKIE, "Cookie"},
                   {AUTHORIZATION, "Authorization"}};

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

bool log_parse_named(struct log_entry *entry, const struct raw_value *object, struct arena *arena)
{
    struct request *request = &entry->request;
    struct log_fields fields = {0};

    gather(&fields, object, 0);

    const struct raw_value *wrapped = fields.values[WRAPPED_LINE];

    if (!fields.values[METHOD] && !fields.values[REQUEST_LINE])
        return wrapped && entry->depth++ < DEEPEST &&
               log_parse_line(entry, wrapped->text, wrapped->size, arena);
    /* Caddy's error and debug lines describe requests too, which its access log then repeats. */
    if (raw_member_text(object, "logger") && raw_member(raw_member(object, "request"), "uri") &&
        !text_starts_with(raw_member_text(object, "logger"), "http.log.access"))
        return false;
    read_request_line(request, &fields, arena);
    read_headers(request, &fields, arena);
    request->host = text_of(&fields, HOST);
    request->status = http_parse_status(text_of(&fields, STATUS));
    request->time_ns = read_time(&fields, object, arena);
    entry->body_size = http_parse_size(text_of(&fields, BODY_SIZE));
    if (fields.values[BODY]) {
        request->body = fields.values[BODY]->text;
        request->body_size = fields.values[BODY]->size;
        guess_content_type(request, arena);
    }
    return true;
}
