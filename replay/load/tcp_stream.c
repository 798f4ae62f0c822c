#include "replay/load/tcp_stream.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"

/* The protocol's name after its length, as ALPN has it. */
static const unsigned char alpn_http2[] = {2, 'h', '2'};

static bool await(int fd, short events, int64_t deadline_ns)
{
    int64_t left_ms = CLAMP((deadline_ns - clock_now_ns()) / NS_PER_MS, 1, INT32_MAX);

    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)left_ms) > 0;
}

static int connect_to(const struct addrinfo *address, int64_t deadline_ns)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int failure = 1;

    if (fd < 0)
        return -1;
    if ((connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS) &&
        await(fd, POLLOUT, deadline_ns))
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof(failure)});
    if (failure) {
        close(fd);
        return -1;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static int open_socket(struct tcp_stream *stream, const struct endpoint *endpoint,
                       int64_t deadline_ns, struct error *err)
{
    struct addrinfo *addresses = NULL;
    int code = getaddrinfo(endpoint->host, endpoint->port,
                           &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);

    *stream = (struct tcp_stream){.fd = -1};
    if (code != 0)
        return error_set(err, "cannot resolve '%s': %s", endpoint->host, gai_strerror(code));
    for (const struct addrinfo *at = addresses; at && stream->fd < 0; at = at->ai_next)
        stream->fd = connect_to(at, deadline_ns);
    freeaddrinfo(addresses);
    if (stream->fd >= 0)
        return 0;
    error_set_kind(err, ERROR_UNREACHABLE, "cannot connect");
    return error_hint(err, "see that the service runs, on that port");
}

static int prepare_tls(struct tcp_stream *stream, const struct endpoint *endpoint,
                       const struct target_options *options, struct error *err)
{
    bool verifies = target_verifies_certificate(endpoint, options);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    bool has_authorities = !verifies;

    if (context && verifies)
        has_authorities = options->ca_file ? SSL_CTX_load_verify_file(context, options->ca_file)
                                           : SSL_CTX_set_default_verify_paths(context);
    stream->tls = context ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!stream->tls)
        return error_set(err, "OpenSSL did not start");
    if (!has_authorities)
        return error_set(err, "cannot read the certificates of the trusted authorities");
    SSL_set_fd(stream->tls, stream->fd);
    SSL_set_mode(stream->tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_set_alpn_protos(stream->tls, alpn_http2, sizeof(alpn_http2));
    SSL_set_verify(stream->tls, verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    /* An address is checked against the certificate too, but may not be sent as the server name. */
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(stream->tls), endpoint->host)) {
        struct endpoint named = *endpoint;

        SSL_set1_host(stream->tls, named.host);
        SSL_set_tlsext_host_name(stream->tls, named.host);
    }
    return 0;
}

static int explain_handshake(const SSL *tls, struct error *err)
{
    if (SSL_get_verify_mode(tls) == SSL_VERIFY_PEER && SSL_get_verify_result(tls) != X509_V_OK) {
        error_set(err, "the server's certificate is not trusted");
        return error_hint(err, "name its authority with --ca-file, or pass --insecure");
    }
    error_set(err, "the TLS handshake failed");
    return error_hint(err, TARGET_CRASH_HINT);
}

static int shake_hands(struct tcp_stream *stream, int64_t deadline_ns, struct error *err)
{
    const unsigned char *protocol = NULL;
    unsigned length = 0;

    ERR_clear_error();
    for (int result; (result = SSL_connect(stream->tls)) != 1;) {
        int need = SSL_get_error(stream->tls, result);

        if ((need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) ||
            !await(stream->fd, need == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline_ns))
            return explain_handshake(stream->tls, err);
    }
    SSL_get0_alpn_selected(stream->tls, &protocol, &length);
    if (length > 0)
        return 0;
    return error_set_kind(err, ERROR_NOT_FOUND, "the server does not offer HTTP/2 over TLS");
}

int tcp_stream_open(struct tcp_stream *stream, const struct endpoint *endpoint,
                    const struct target_options *options, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + options->timeout_ns;

    if (open_socket(stream, endpoint, deadline_ns, err) < 0)
        return -1;
    if (endpoint->is_tls && (prepare_tls(stream, endpoint, options, err) < 0 ||
                             shake_hands(stream, deadline_ns, err) < 0)) {
        tcp_stream_close(stream);
        return -1;
    }
    return 0;
}

void tcp_stream_close(struct tcp_stream *stream)
{
    SSL_free(stream->tls);
    if (stream->fd >= 0)
        close(stream->fd);
    *stream = (struct tcp_stream){.fd = -1};
}

static ssize_t tls_result(const SSL *tls, int result)
{
    if (result > 0)
        return result;

    int need = SSL_get_error(tls, result);

    ERR_clear_error();
    return need == SSL_ERROR_WANT_READ || need == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

static ssize_t socket_result(ssize_t result)
{
    if (result > 0)
        return result;
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

ssize_t tcp_stream_read(struct tcp_stream *stream, void *data, size_t size)
{
    if (stream->tls)
        return tls_result(stream->tls, SSL_read(stream->tls, data, (int)MIN_OF(size, INT_MAX)));
    return socket_result(recv(stream->fd, data, size, 0));
}

ssize_t tcp_stream_write(struct tcp_stream *stream, const void *data, size_t size)
{
    if (stream->tls)
        return tls_result(stream->tls, SSL_write(stream->tls, data, (int)MIN_OF(size, INT_MAX)));
    return socket_result(send(stream->fd, data, size, MSG_NOSIGNAL));
}

int tcp_probe(const char *url, struct error *err)
{
    struct endpoint endpoint;
    struct tcp_stream stream;

    if (endpoint_parse(&endpoint, url, err) < 0 ||
        open_socket(&stream, &endpoint, clock_now_ns() + NS_PER_SECOND, err) < 0)
        return -1;
    tcp_stream_close(&stream);
    return 0;
}
