#include "replay/load/http2_quirks.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum { FAULTY_RELEASE = 0x0758 };

static void apply_cork(const struct http2_quirks *quirks)
{
    if (quirks->socket != CURL_SOCKET_BAD)
        setsockopt(quirks->socket, IPPROTO_TCP, TCP_CORK, &(int){quirks->is_corked}, sizeof(int));
}

static int take_new_socket(void *context, curl_socket_t socket, UNUSED curlsocktype purpose)
{
    struct http2_quirks *quirks = context;

    quirks->socket = quirks->must_reuse ? CURL_SOCKET_BAD : socket;
    apply_cork(quirks);
    return quirks->must_reuse ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

void http2_quirks_init(struct http2_quirks *quirks, CURL *handle, const char *url,
                       const struct target_options *options)
{
    *quirks = (struct http2_quirks){.socket = CURL_SOCKET_BAD};
    if (options->http_version != HTTP_VERSION_2 ||
        curl_version_info(CURLVERSION_NOW)->version_num >> 8 != FAULTY_RELEASE)
        return;
    quirks->handle = handle;
    quirks->is_cleartext = strncasecmp(url, "http:", strlen("http:")) == 0;
    curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, take_new_socket);
    curl_easy_setopt(handle, CURLOPT_SOCKOPTDATA, quirks);
}

void http2_quirks_cork(struct http2_quirks *quirks, bool is_corked)
{
    if (!quirks->handle || quirks->is_corked == is_corked)
        return;
    quirks->is_corked = is_corked;
    apply_cork(quirks);
}

bool http2_quirks_must_restart(struct http2_quirks *quirks, CURLcode code)
{
    bool was_refused =
        quirks->must_reuse && (code == CURLE_COULDNT_CONNECT || code == CURLE_ABORTED_BY_CALLBACK);

    if (!quirks->is_cleartext)
        return false;
    quirks->must_reuse = code == CURLE_OK;

    long version =
        quirks->must_reuse ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE;

    curl_easy_setopt(quirks->handle, CURLOPT_HTTP_VERSION, version);
    return was_refused;
}
