#include "replay/dependency/server/address.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replay/traffic/target.h"
#include "util/text.h"

enum { CONNECT_TIMEOUT_SECONDS = 10 };

struct address address_on_loopback(const char *scheme, int port)
{
    return (struct address){scheme, "", "", "127.0.0.1", port, "", ""};
}

static const char *take_part(CURLU *url, CURLUPart part, unsigned flags, struct arena *arena)
{
    char *text = NULL;
    const char *copy =
        curl_url_get(url, part, &text, flags) == CURLUE_OK && text ? arena_strdup(arena, text) : "";

    curl_free(text);
    return copy;
}

int address_parse(struct address *address, const char *text, int default_port, struct arena *arena,
                  struct error *err)
{
    CURLU *url = curl_url();

    *address = (struct address){0};
    if (url && curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK) {
        const char *host = take_part(url, CURLUPART_HOST, 0, arena);
        const char *port = take_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT, arena);
        const char *path = take_part(url, CURLUPART_PATH, 0, arena);
        const char *query = take_part(url, CURLUPART_QUERY, 0, arena);

        host += *host == '[';
        *address = (struct address){
            .scheme = take_part(url, CURLUPART_SCHEME, 0, arena),
            .user = take_part(url, CURLUPART_USER, CURLU_URLDECODE, arena),
            .password = take_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE, arena),
            .host = arena_strndup(arena, host, strcspn(host, "]")),
            .port = *port ? (int)strtol(port, NULL, 10) : default_port,
            .path = path + (*path == '/'),
            .query = *query ? arena_printf(arena, "?%s", query) : "",
        };
    }
    curl_url_cleanup(url);
    if (address->port > 0 && *address->host)
        return 0;
    /* The text is not shown, since it may hold a password where no mask would find it. */
    error_set(err, "its 'url' is not of the form SCHEME://USER:PASSWORD@HOST:PORT");
    return error_hint(err, "write a '/', '#' or '@' in a password as %%2F, %%23 or %%40");
}

char *address_url(const struct address *address)
{
    struct buffer url = {0};

    buffer_printf(&url, "%s://", address->scheme);
    text_add_url_encoded(&url, address->user, "");
    buffer_add_text(&url, *address->password ? ":" : "");
    text_add_url_encoded(&url, address->password, "");
    buffer_add_text(&url, *address->user || *address->password ? "@" : "");
    buffer_printf(&url, strchr(address->host, ':') ? "[%s]" : "%s", address->host);
    buffer_printf(&url, ":%d%s%s%s", address->port, *address->path ? "/" : "", address->path,
                  address->query);
    return buffer_detach(&url);
}

bool address_is_loopback(const struct address *address)
{
    struct endpoint endpoint = {0};

    snprintf(endpoint.host, sizeof(endpoint.host), "%s", address->host);
    return endpoint_is_loopback(&endpoint);
}

void socket_send_at_once(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static int close_and_fail(int fd)
{
    int number = errno;

    close(fd);
    errno = number;
    return -1;
}

static int connect_to(const struct addrinfo *target)
{
    const struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_SECONDS};
    int fd = socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    socket_send_at_once(fd);
    return connect(fd, target->ai_addr, target->ai_addrlen) == 0 ? fd : close_and_fail(fd);
}

int address_connect(const struct address *address)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    AUTO_FREE char *port = xasprintf("%d", address->port);
    struct addrinfo *targets = NULL;
    int fd = -1;

    if (getaddrinfo(address->host, port, &wanted, &targets) != 0) {
        errno = EHOSTUNREACH;
        return -1;
    }
    for (const struct addrinfo *target = targets; target && fd < 0; target = target->ai_next)
        fd = connect_to(target);
    freeaddrinfo(targets);
    return fd;
}

int socket_bind_loopback(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)*port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){*port != 0}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return close_and_fail(fd);
    *port = ntohs(address.sin_port);
    return fd;
}
