#include "replay/load/error_body.h"

#include <ctype.h>
#include <string.h>
#include <zlib.h>

#include "util/alloc.h"
#include "util/text.h"

enum { GZIP_ONLY = MAX_WBITS + 16 };

static bool member_reports_error(const char *member)
{
    static const char *const failures[] = {"\"ok\":false", "\"success\":false",
                                           "\"status\":\"error\""};
    const char *value = text_after(member, "\"errors\":");

    if (!value)
        value = text_after(member, "\"error\":");
    if (value && *value && strchr("[{\"", *value))
        return value[1] && !strchr(*value == '"' ? "\"" : "]}", value[1]);
    for (size_t i = 0; i < ARRAY_LEN(failures); i++)
        if (text_starts_with(member, failures[i]))
            return true;
    return value && text_starts_with(value, "true");
}

/* The text is usually cut short, so no JSON parser would take it. */
static bool text_reports_error(const char *head, size_t size)
{
    char text[BODY_HEAD_SIZE + 1] = "";
    size_t length = 0;
    bool is_quoted = false;
    int depth = 0;

    for (size_t i = 0; i < size && length < BODY_HEAD_SIZE; i++)
        if (!isspace((unsigned char)head[i]))
            text[length++] = head[i];
    for (size_t i = 0; text[0] == '{' && i < length; i++) {
        if (is_quoted && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted) {
            depth += (text[i] == '{' || text[i] == '[') - (text[i] == '}' || text[i] == ']');
            if (depth == 1 && (i == 0 || text[i] == ',') && member_reports_error(text + i + 1))
                return true;
        }
    }
    return false;
}

bool body_reports_error(const char *head, size_t size)
{
    char plain[BODY_HEAD_SIZE];
    z_stream stream = {.next_in = (Bytef *)head,
                       .avail_in = (uInt)size,
                       .next_out = (Bytef *)plain,
                       .avail_out = sizeof(plain)};

    if (size < 2 || memcmp(head, "\x1f\x8b", 2) != 0 || inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return text_reports_error(head, size);
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    return text_reports_error(plain, sizeof(plain) - stream.avail_out);
}
