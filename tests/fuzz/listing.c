#include "gate/baseline/file_name.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_LISTING listing = {0};
    AUTO_STORED_LIST stored = {0};
    AUTO_STRLIST warnings = {0};
    struct error err;

    listing_read_s3(&listing, (const char *)data, size, &err);
    listing_read_index(&listing, (const char *)data, size);
    stored_list_add_listing(&stored, &listing, &warnings);
    stored_list_mark_orphans(&stored);
    return 0;
}
