#include <stdint.h>

#include "gate/analysis/call_analysis.h"
#include "gate/analysis/calls_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_auto_t *document = json_loadb((const char *)data, size, 0, NULL);
    struct call_counts counts = {0};
    AUTO_RESULT result = {0};
    struct error err;

    if (calls_file_parse(&counts, document, &err) == 0)
        analyze_calls(&counts, 0.1, &result);
    call_counts_release(&counts);
    return 0;
}
