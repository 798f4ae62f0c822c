/* The one server that a replay talks to, and libcurl handles that can reach nothing else. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

#define TARGET_CRASH_HINT                                                                          \
    "see whether the service crashed, and that 'tls' and 'http' match what it speaks"

enum http_version { HTTP_VERSION_1_1, HTTP_VERSION_2 };

/* A loopback server's certificate is verified only if there is a `ca_file`. */
struct target_options {
    enum http_version http_version;
    int64_t timeout_ns; /* for one request, from connecting to the last byte */
    const char *ca_file;
    bool is_insecure; /* verifies no certificate */
};

struct endpoint {
    bool is_tls;
    char host[256]; /* an IPv6 address without its brackets */
    char port[sizeof("65535")];
};

/* Takes http or https, a host and a port, and refuses anything more. */
int endpoint_parse(struct endpoint *endpoint, const char *url, struct error *err);
bool endpoint_is_loopback(const struct endpoint *endpoint);

bool target_verifies_certificate(const struct endpoint *endpoint,
                                 const struct target_options *options);

/* The handle follows no redirect and uses no proxy. The caller says where the response goes. */
int target_open(CURL **handle, const char *url, const struct target_options *options,
                struct error *err);
/* Borrows the body and the headers. A NULL body sends no Content-Length either. */
void target_set_request(CURL *handle, const char *method, const char *target,
                        struct curl_slist *headers, const char *body, size_t body_size);
int target_explain_timeout(const struct target_options *options, bool has_response,
                           uint64_t received_bytes, struct error *err);
/* Turns a failed transfer into an error, ERROR_UNREACHABLE if no connection came about. */
int target_explain(CURL *handle, CURLcode code, const struct target_options *options,
                   struct error *err);
