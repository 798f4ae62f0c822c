#include "gate/git/function_range.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first line is the function's name, and the rest its file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const paths[] = {"a.c", "a.py", "a.rs"};
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    char *source = text;
    const char *function = strsep(&source, "\n");
    struct line_range range;
    struct arena arena = {0};

    for (size_t i = 0; source && i < ARRAY_LEN(paths); i++) {
        function_range_find(paths[i], source, function, 0, &range);
        function_range_find(paths[i], source, function, 2, &range);
        function_range_list_edited(paths[i], source, (const uint32_t[]){2}, 1, &arena);
    }
    arena_release(&arena);
    return 0;
}
