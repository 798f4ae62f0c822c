/* A frame as perf and bpftrace print it: "7f3a10 symbol+0x30 (/lib/module.so)". */
#pragma once

#include <stdbool.h>

struct frame_line {
    char *symbol;
    char *module; /* NULL if absent */
};

/* Whether the text starts with an address that stands alone. */
bool frame_line_has_address(const char *text);
/* Cuts such a text up in place. A hexadecimal offset is dropped. */
struct frame_line frame_line_split(char *text);
