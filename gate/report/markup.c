#include "gate/report/markup.h"

#include <string.h>

#include "gate/report/inline.h"

void markup_add(struct buffer *out, const char *text, size_t length)
{
    static const char noncharacter_start[] = "\xEF\xBF";

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];

        if (strchr("<>&\"", byte))
            buffer_printf(out, "&#%u;", byte);
        else if (byte >= 0xBE && i >= 2 && memcmp(text + i - 2, noncharacter_start, 2) == 0)
            buffer_add_char(out, '\xBD'); /* XML forbids U+FFFE and U+FFFF; this makes U+FFFD */
        else
            buffer_add_char(out, text[i]);
    }
}

void markup_add_plain(struct buffer *out, const char *content)
{
    AUTO_FREE char *plain = inline_plain(content);

    markup_add(out, plain, strlen(plain));
}

void markup_add_inline(struct buffer *out, const char *content, const char *cell_break)
{
    static const char *const tags[] = {[SPAN_CODE] = "code", [SPAN_STRONG] = "strong"};

    for (struct span span; inline_next(&content, &span);) {
        switch (span.kind) {
        case SPAN_PLAIN:
            markup_add(out, span.text, span.length);
            break;
        case SPAN_CODE:
        case SPAN_STRONG:
            buffer_printf(out, "<%s>", tags[span.kind]);
            markup_add(out, span.text, span.length);
            buffer_printf(out, "</%s>", tags[span.kind]);
            break;
        case SPAN_LINK:
            buffer_add_text(out, "<a rel=\"noreferrer\" href=\"");
            markup_add(out, span.url, span.url_length);
            buffer_add_text(out, "\">");
            markup_add(out, span.text, span.length);
            buffer_add_text(out, "</a>");
            break;
        case SPAN_NEXT_CELL:
            buffer_add_text(out, cell_break);
            break;
        }
    }
}
