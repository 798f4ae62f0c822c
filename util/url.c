#include "util/url.h"

#include <string.h>

struct url_parts url_split(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *credentials = scheme_end ? scheme_end + strlen("://") : url;
    const char *path = credentials + strcspn(credentials, "/?");
    const char *credentials_end = memrchr(credentials, '@', (size_t)(path - credentials));
    const char *host = credentials_end ? credentials_end + 1 : credentials;
    const char *port = host + (*host == '[' ? strcspn(host, "]/?") : 0);

    port += strcspn(port, ":/?");
    return (struct url_parts){(int)(credentials - url), (int)(host - url), (int)(port - url),
                              (int)(path - url)};
}

bool url_has_password(const char *url)
{
    struct url_parts parts = url_split(url);

    return parts.credentials > 0 &&
           memchr(url + parts.credentials, ':', (size_t)(parts.host - parts.credentials));
}
