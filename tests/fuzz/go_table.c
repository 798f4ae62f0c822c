#include "record/elf/go_table.h"

#include <stdint.h>

enum { CODE_SIZE = 1 << 14, STRIDE = 251 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_table table;
    struct places places;
    struct go_frame frame;

    go_table_init(&table, (struct byte_span){data, size});
    for (uint64_t offset = 0; offset < CODE_SIZE; offset += STRIDE) {
        go_table_find(&table, table.text_start + offset, &places);
        go_table_find_frame(&table, table.text_start + offset, &frame);
    }
    return 0;
}
