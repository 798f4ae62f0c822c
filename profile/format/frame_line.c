#include "profile/format/frame_line.h"

#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

enum { LONGEST_ADDRESS = 16 };

bool frame_line_has_address(const char *text)
{
    size_t digits = strspn(text, HEX_DIGITS);

    return digits > 0 && digits <= LONGEST_ADDRESS &&
           (text[digits] == ' ' || text[digits] == '\t' || !text[digits]);
}

/* Symbols and modules both hold parentheses, so the last one is matched from the end. */
static char *find_module(char *text)
{
    char *at = text + strlen(text);
    int depth = 0;

    if (at == text || at[-1] != ')')
        return NULL;
    do {
        at--;
        depth += (*at == ')') - (*at == '(');
    } while (depth > 0 && at > text);
    return depth == 0 && (at == text || at[-1] == ' ') ? at : NULL;
}

struct frame_line frame_line_split(char *text)
{
    text += strspn(text, HEX_DIGITS);
    text += strspn(text, " \t");

    char *open = find_module(text);

    if (open) {
        open[strlen(open) - 1] = '\0';
        *(open > text ? open - 1 : open) = '\0';
    }

    char *plus = strrchr(text, '+');

    if (plus && strncmp(plus, "+0x", 3) == 0 && !plus[3 + strspn(plus + 3, HEX_DIGITS)])
        *plus = '\0';
    return (struct frame_line){text, open ? open + 1 : NULL};
}
