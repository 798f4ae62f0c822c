#include "util/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/clock.h"
#include "util/random.h"
#include "util/text.h"
#include "util/units.h"

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_SECOND)
#define CONNECT_TIMEOUT_NS (10 * NS_PER_SECOND)
#define DEFAULT_SIZE_LIMIT ((size_t)256 << 20)
#define FIRST_PAUSE_NS (250 * NS_PER_MS)
/* A server that asks for a longer pause has its refusal passed on instead. */
#define LONGEST_PAUSE_NS (90 * NS_PER_SECOND)
enum { DEFAULT_ATTEMPTS = 4, MOST_REDIRECTS = 5 };

struct exchange {
    const struct http_request *request;
    struct http_reply *reply;
    const char *url;
    bool is_trusted; /* the URL has the origin that the caller named */
    char *redirect;
    int64_t retry_after_ns;
    bool was_sent;
    char problem[CURL_ERROR_SIZE];
};

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static size_t size_limit_of(const struct http_request *request)
{
    return request->size_limit ? request->size_limit : DEFAULT_SIZE_LIMIT;
}

static size_t take_body(const char *data, UNUSED size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;

    if (exchange->reply->body.length + size > size_limit_of(exchange->request))
        return 0;
    buffer_add(&exchange->reply->body, data, size);
    return size;
}

static size_t take_header(const char *data, UNUSED size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;
    AUTO_FREE char *line = xstrndup(data, size);

    if (text_starts_with(line, "HTTP/"))
        strlist_release(&exchange->reply->headers);
    else if (strchr(line, ':'))
        strlist_add(&exchange->reply->headers, text_trim(line));
    return size;
}

static int look_for_signal(UNUSED void *context, UNUSED curl_off_t down_total,
                           UNUSED curl_off_t down, UNUSED curl_off_t up_total, UNUSED curl_off_t up)
{
    struct error ignored;

    return interrupt_check(&ignored) < 0;
}

static void add_origin(struct buffer *origin, const char *url)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    CURLU *parsed = curl_url();

    curl_url_set(parsed, CURLUPART_URL, url, 0);
    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        char *part = NULL;

        if (curl_url_get(parsed, parts[i], &part, CURLU_DEFAULT_PORT) == CURLUE_OK)
            buffer_printf(origin, "%s%s", part, i == 0 ? "://" : i == 1 ? ":" : "");
        curl_free(part);
    }
    curl_url_cleanup(parsed);
}

static bool have_same_origin(const char *a, const char *b)
{
    AUTO_BUFFER first = {0};
    AUTO_BUFFER second = {0};

    add_origin(&first, a);
    add_origin(&second, b);
    return strcasecmp(buffer_text(&first), buffer_text(&second)) == 0;
}

static struct curl_slist *set_credentials(CURL *curl, const struct http_request *request)
{
    struct curl_slist *headers = NULL;

    for (size_t i = 0; request->headers && i < request->headers->count; i++)
        headers = curl_slist_append(headers, request->headers->items[i]);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (request->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, request->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password ? request->password : "");
    }
    if (request->aws_sigv4)
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request->aws_sigv4);
    return headers;
}

static void set_options(CURL *curl, struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    const char *ca_file = request->ca_file ? request->ca_file : getenv("SSL_CERT_FILE");
    int64_t timeout_ns = request->timeout_ns ? request->timeout_ns : DEFAULT_TIMEOUT_NS;

    curl_easy_setopt(curl, CURLOPT_URL, exchange->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "profduel/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX_OF(timeout_ns / NS_PER_MS, 1));
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT_NS / NS_PER_MS));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, look_for_signal);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (ca_file && *ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    if (request->no_proxy)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    }
    if (text_equal(request->method, "HEAD"))
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    else if (request->method)
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
}

static CURLcode perform(struct exchange *exchange)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *headers =
        exchange->is_trusted ? set_credentials(curl, exchange->request) : NULL;
    curl_off_t retry_after = 0;
    char *redirect = NULL;
    long sent_bytes = 0;

    http_reply_release(exchange->reply);
    exchange->problem[0] = '\0';
    set_options(curl, exchange);

    CURLcode code = curl_easy_perform(curl);

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->reply->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    exchange->retry_after_ns = CLAMP(retry_after, 0, INT32_MAX) * NS_PER_SECOND;
    exchange->was_sent = sent_bytes > 0;
    free(exchange->redirect);
    exchange->redirect = redirect ? xstrdup(redirect) : NULL;
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return code;
}

static bool is_worth_retrying(const struct exchange *exchange, CURLcode code)
{
    bool repeatable = !exchange->request->not_repeatable;
    long status = exchange->reply->status;

    switch (code) {
    case CURLE_OK:
        /* GitHub says "slow down" with a 403. */
        if (status == 429 || (status == 403 && exchange->retry_after_ns))
            return true;
        return repeatable && (status == 408 || status == 500 || (status >= 502 && status <= 504));
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return repeatable || !exchange->was_sent;
    default:
        return false;
    }
}

static int describe_failure(const struct exchange *exchange, CURLcode code, struct error *err)
{
    AUTO_BUFFER origin = {0};

    add_origin(&origin, exchange->url);
    if (code == CURLE_WRITE_ERROR)
        return error_set(err, "the reply from %s is over the limit of %s", buffer_text(&origin),
                         units_size((double)size_limit_of(exchange->request)).text);
    error_set_kind(err, ERROR_UNREACHABLE, "no answer from %s: %s", buffer_text(&origin),
                   exchange->problem[0] ? exchange->problem : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_hint(
            err, "for a private certificate authority, set SSL_CERT_FILE to its certificate");
    return -1;
}

static int perform_with_retries(struct exchange *exchange, struct error *err)
{
    int attempts = exchange->request->attempts ? exchange->request->attempts : DEFAULT_ATTEMPTS;
    struct random jitter = {(uint64_t)clock_now_ns()};

    if (strncasecmp(exchange->url, "http://", 7) != 0 &&
        strncasecmp(exchange->url, "https://", 8) != 0)
        return error_set(err, "'%s' is not an http:// or https:// URL", exchange->url);
    for (int64_t pause_ns = FIRST_PAUSE_NS;; pause_ns = MIN_OF(pause_ns * 2, LONGEST_PAUSE_NS)) {
        CURLcode code = perform(exchange);
        int64_t jittered_ns = pause_ns / 2 + (int64_t)random_below(&jitter, (uint64_t)pause_ns);

        if (interrupt_check(err) < 0)
            return -1;
        if (--attempts <= 0 || !is_worth_retrying(exchange, code) ||
            exchange->retry_after_ns > LONGEST_PAUSE_NS)
            return code == CURLE_OK ? 0 : describe_failure(exchange, code, err);
        if (clock_sleep(MAX_OF(exchange->retry_after_ns, jittered_ns), err) < 0)
            return -1;
    }
}

static int check_headers(const struct strlist *headers, struct error *err)
{
    for (size_t i = 0; headers && i < headers->count; i++)
        if (strpbrk(headers->items[i], "\r\n"))
            return error_set(err, "the header '%.*s' holds a line break",
                             (int)strcspn(headers->items[i], ":\r\n"), headers->items[i]);
    return 0;
}

int http_send(const struct http_request *request, struct http_reply *reply, struct error *err)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    struct exchange exchange = {
        .request = request, .reply = reply, .url = request->url, .is_trusted = true};
    bool only_reads = !request->body && (!request->method || text_equal(request->method, "GET"));
    AUTO_FREE char *followed = NULL;

    *reply = (struct http_reply){0};
    pthread_once(&started, start_curl);

    int status = check_headers(request->headers, err);

    /* Followed by hand, since libcurl would take custom headers such as PRIVATE-TOKEN along. */
    for (int hops = 0; status == 0; hops++) {
        status = perform_with_retries(&exchange, err);
        if (status < 0 || !exchange.redirect || hops == MOST_REDIRECTS)
            break;
        exchange.is_trusted =
            exchange.is_trusted && have_same_origin(request->url, exchange.redirect);
        if (!only_reads && !(exchange.is_trusted && reply->status >= 307))
            break;
        free(followed);
        exchange.url = followed = exchange.redirect;
        exchange.redirect = NULL;
    }
    free(exchange.redirect);
    return status;
}

const char *http_reply_header(const struct http_reply *reply, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < reply->headers.count; i++) {
        const char *line = reply->headers.items[i];

        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

bool http_reply_is_success(const struct http_reply *reply)
{
    return reply->status >= STATUS_OK && reply->status < STATUS_REDIRECT;
}

void http_reply_release(struct http_reply *reply)
{
    strlist_release(&reply->headers);
    buffer_release(&reply->body);
    reply->status = 0;
}
