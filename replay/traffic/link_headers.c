#include "replay/traffic/link_headers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define ID_HEADER "Profduel-Id"
#define LINK_HEADER "Profduel-Link"
#define LAYOUT_VERSION "1 "

void link_headers_add(struct request *request, struct arena *arena)
{
    if (request->id)
        request_add_header(request, ID_HEADER,
                           arena_printf(arena, LAYOUT_VERSION "%016" PRIx64, request->id), arena);
    for (size_t i = 0; i < request->link_count; i++) {
        const struct link *link = &request->links[i];

        request_add_header(request, LINK_HEADER,
                           arena_printf(arena, LAYOUT_VERSION "%s %016" PRIx64 " %s", link->to,
                                        link->source, link->from),
                           arena);
    }
}

static void take_link(struct request *request, char *words, struct arena *arena)
{
    const char *to = strsep(&words, " ");
    const char *source = strsep(&words, " ");

    if (source && words)
        request_add_link(request, (struct link){to, words, strtoull(source, NULL, 16)}, arena);
}

void link_headers_take(struct request *request, struct arena *arena)
{
    for (size_t i = 0; i < request->header_count; i++) {
        const struct header *header = &request->headers[i];
        const char *words = text_after(header->value, LAYOUT_VERSION);

        if (words && strcasecmp(header->name, ID_HEADER) == 0)
            request->id = strtoull(words, NULL, 16);
        else if (words && strcasecmp(header->name, LINK_HEADER) == 0)
            take_link(request, arena_strdup(arena, words), arena);
    }
    request_remove_header(request, ID_HEADER);
    request_remove_header(request, LINK_HEADER);
}
