/* Where the parts of a URL stand. It only cuts; whoever uses a part checks it. */
#pragma once

#include <stdbool.h>

/* Offsets into the text, as int for "%.*s". A part that is absent starts where the next does. */
struct url_parts {
    int credentials; /* after "://"; 0 without a scheme, as in git's "user@host:path" */
    int host;        /* with its brackets, for IPv6 */
    int port;        /* at its colon */
    int path;        /* or the query */
};

struct url_parts url_split(const char *url);
/* Whether it is of the form "scheme://user:password@host". */
bool url_has_password(const char *url);
