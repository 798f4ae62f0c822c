#include "replay/traffic/target.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

static bool has_part(CURLU *url, CURLUPart part, const char *harmless)
{
    char *text = NULL;
    bool has = curl_url_get(url, part, &text, 0) == CURLUE_OK && !text_equal(text, harmless);

    curl_free(text);
    return has;
}

static bool copy_part(CURLU *url, CURLUPart part, char *out, size_t size)
{
    char *text = NULL;

    if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK)
        return false;

    const char *start = text + (*text == '[');
    int length = snprintf(out, size, "%.*s", (int)strcspn(start, "]"), start);

    curl_free(text);
    return (size_t)length < size;
}

int endpoint_parse(struct endpoint *endpoint, const char *text, struct error *err)
{
    CURLU *url = curl_url();
    bool is_valid = url && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;

    endpoint->is_tls = is_valid && !has_part(url, CURLUPART_SCHEME, "https");
    is_valid = is_valid && (endpoint->is_tls || !has_part(url, CURLUPART_SCHEME, "http")) &&
               !has_part(url, CURLUPART_PATH, "/") && !has_part(url, CURLUPART_QUERY, NULL) &&
               !has_part(url, CURLUPART_USER, NULL) &&
               copy_part(url, CURLUPART_HOST, endpoint->host, sizeof(endpoint->host)) &&
               copy_part(url, CURLUPART_PORT, endpoint->port, sizeof(endpoint->port));
    curl_url_cleanup(url);
    if (is_valid)
        return 0;
    error_set(err, "'%s' is not the URL of a server", text);
    return error_hint(err, "give a scheme, a host and a port, and nothing else: "
                           "http://127.0.0.1:8080");
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
    struct in_addr address;

    if (inet_pton(AF_INET, endpoint->host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(endpoint->host, "localhost") == 0 || strcmp(endpoint->host, "::1") == 0;
}

bool target_verifies_certificate(const struct endpoint *endpoint,
                                 const struct target_options *options)
{
    return !options->is_insecure && (options->ca_file || !endpoint_is_loopback(endpoint));
}

static long curl_version_of(const struct target_options *options, bool is_tls)
{
    if (options->http_version == HTTP_VERSION_1_1)
        return CURL_HTTP_VERSION_1_1;
    return is_tls ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE;
}

int target_open(CURL **out, const char *url, const struct target_options *options,
                struct error *err)
{
    struct endpoint endpoint;

    if (endpoint_parse(&endpoint, url, err) < 0)
        return -1;

    CURL *handle = curl_easy_init();
    bool verifies = target_verifies_certificate(&endpoint, options);

    if (!handle)
        return error_set(err, "libcurl did not start");
    if (curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, curl_version_of(options, endpoint.is_tls))) {
        curl_easy_cleanup(handle);
        return error_set(err, "this machine's libcurl was built without HTTP/2");
    }
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)MAX_OF(options->timeout_ns / NS_PER_MS, 1));
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, (long)verifies);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, verifies ? 2L : 0L);
    if (options->ca_file || !verifies)
        curl_easy_setopt(handle, CURLOPT_CAINFO, options->ca_file);
    *out = handle;
    return 0;
}

void target_set_request(CURL *handle, const char *method, const char *target,
                        struct curl_slist *headers, const char *body, size_t body_size)
{
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (strcmp(method, "HEAD") == 0) {
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    } else if (body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body_size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body);
    }
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
    /* Unlike a URL's path, this goes out byte for byte, and has no say in where to connect. */
    curl_easy_setopt(handle, CURLOPT_REQUEST_TARGET, target);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
}

int target_explain_timeout(const struct target_options *options, bool has_response,
                           uint64_t received_bytes, struct error *err)
{
    struct short_text limit = units_duration((double)options->timeout_ns);

    if (!has_response) {
        error_set(err, "timed out: no response within %s", limit.text);
        return error_hint(err, "raise 'request_timeout' if it is that slow; a server that serves "
                               "one connection at a time needs 'connections: 1'");
    }
    error_set(err, "timed out: the response had not ended after %s and %s", limit.text,
              units_size((double)received_bytes).text);
    return error_hint(err, "leave streaming routes out with 'exclude_paths', or raise "
                           "'request_timeout'");
}

static int explain_timeout(CURL *handle, const struct target_options *options, struct error *err)
{
    curl_off_t received = 0;
    long status = 0;

    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle, CURLINFO_SIZE_DOWNLOAD_T, &received);
    return target_explain_timeout(options, status != 0, (uint64_t)received, err);
}

int target_explain(CURL *handle, CURLcode code, const struct target_options *options,
                   struct error *err)
{
    static const char crashed[] = TARGET_CRASH_HINT;
    static const struct {
        CURLcode code;
        const char *fact;
        const char *hint;
    } known[] = {
        {CURLE_COULDNT_CONNECT, "cannot connect", "see that the service runs, on that port"},
        {CURLE_GOT_NOTHING, "the server closed the connection without a response", crashed},
        {CURLE_RECV_ERROR, "the connection was reset", crashed},
        {CURLE_SEND_ERROR, "the connection was reset while sending", crashed},
        {CURLE_PARTIAL_FILE, "the connection was closed in the middle of the response", crashed},
        {CURLE_UNSUPPORTED_PROTOCOL, "the response is not HTTP/1", crashed},
        {CURLE_HTTP2_STREAM, "the server reset the HTTP/2 stream",
         "if it answers without reading a large body, replay with HTTP/1.1"},
        {CURLE_SSL_CONNECT_ERROR, "the TLS handshake failed", crashed},
        {CURLE_PEER_FAILED_VERIFICATION, "the server's certificate is not trusted",
         "name its authority with --ca-file, or pass --insecure"},
    };
    enum error_kind kind = code == CURLE_COULDNT_CONNECT ? ERROR_UNREACHABLE : ERROR_FAILED;

    if (code == CURLE_OPERATION_TIMEDOUT)
        return explain_timeout(handle, options, err);
    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        if (known[i].code == code) {
            error_set_kind(err, kind, "%s", known[i].fact);
            return error_hint(err, "%s", known[i].hint);
        }
    }
    error_set(err, "%s", curl_easy_strerror(code));
    return error_hint(err, "%s", crashed);
}
