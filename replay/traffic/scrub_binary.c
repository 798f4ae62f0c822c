#include "replay/traffic/scrub_binary.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/scrub_pass.h"
#include "replay/traffic/scrub_text.h"
#include "replay/traffic/sensitive.h"
#include "util/text.h"

#define FILLER 'x'

enum { SHORTEST_STRING = 3, FARTHEST_VALUE = 8 };

struct run {
    const char *start;
    size_t size;
};

/* A length before a string, or a tag and a value after it, may be printable too. */
static struct run trim_framing(struct run run, bool has_byte_before)
{
    enum { MOST_TRAILING = 2 };
    size_t before = has_byte_before ? (unsigned char)run.start[-1] : 0;

    if (before <= run.size && before + MOST_TRAILING >= run.size && before >= SHORTEST_STRING)
        return (struct run){run.start, before};
    for (size_t skipped = 1; skipped <= 2 && skipped < run.size; skipped++) {
        size_t stated = (unsigned char)run.start[skipped - 1];

        if (stated + skipped <= run.size && stated + skipped + MOST_TRAILING >= run.size)
            return (struct run){run.start + skipped, stated};
    }
    return run;
}

static bool is_overwritten(struct run run)
{
    size_t length = run.size;

    while (length > 0 && run.start[length - 1] == FILLER)
        length--;
    return length == 0 || value_is_placeholder(run.start, length);
}

/* Without a name to go by, a string is judged as it would be under "key". */
static bool holds_secret(struct scrubber *scrubber, struct run run)
{
    size_t replaced_before = scrubber->replaced_count;
    AUTO_BUFFER cleaned = {0};
    AUTO_FREE char *text = xstrndup(run.start, run.size);

    scrub_inside(scrubber, &cleaned, run.start, run.size);
    if (scrubber->replaced_count > replaced_before)
        return true;
    /* Longer runs of punctuation are numbers that happen to be printable. */
    return !value_is_uuid(text) && !strpbrk(text, "<>[]{}`\"@") &&
           name_is_sensitive("key", run.start, run.size);
}

static void overwrite(struct scrubber *scrubber, char *out, struct run run)
{
    AUTO_BUFFER placeholder = {0};

    scrub_replace(scrubber, &placeholder, "a binary body", run.start, run.size);
    memset(out, FILLER, run.size);
    if (placeholder.length <= run.size && text_starts_with(buffer_text(&placeholder), PLACEHOLDER))
        memcpy(out, buffer_text(&placeholder), placeholder.length);
}

void scrub_binary(struct scrubber *scrubber, struct buffer *out, const char *bytes, size_t size)
{
    size_t offset = out->length;
    const char *name_end = NULL;

    scrubber->binary_body_count++;
    buffer_add(out, bytes, size);
    for (const char *at = bytes, *end = bytes + size; at < end; at += at < end) {
        struct run run = {at, 0};

        while (at < end && isprint((unsigned char)*at))
            at++;
        run.size = (size_t)(at - run.start);
        if (run.size < SHORTEST_STRING)
            continue;
        run = trim_framing(run, run.start > bytes);

        bool is_named = name_end && run.start - name_end <= FARTHEST_VALUE;
        AUTO_FREE char *name = xstrndup(run.start, MIN_OF(run.size, LONGEST_NAME));

        name_end = !is_named && scrub_is_secret(scrubber, name, "", 0) ? at : NULL;
        if (!is_overwritten(run) && (is_named || holds_secret(scrubber, run)))
            overwrite(scrubber, out->data + offset + (run.start - bytes), run);
    }
}

void scrub_blank(struct scrubber *scrubber, struct buffer *out, const char *bytes, size_t size)
{
    size_t length = out->length;

    scrubber->blanked_file_count += !is_overwritten((struct run){bytes, size});
    memset(buffer_reserve(out, size), FILLER, size);
    buffer_set_length(out, length + size);
}
