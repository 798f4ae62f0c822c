/* A saved result from a stranger, rendered in every format. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "gate/report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct report_style style = {.color = size % 2, .width = 40, .size_limit = 1500};
    json_t *result = json_loadb((const char *)data, size, 0, NULL);
    struct error err = {0};

    for (size_t i = 0; report_format_name(i) && result_validate(result, &err) == 0; i++) {
        AUTO_BUFFER report = {0};

        if (report_render(result, report_format_name(i), &style, &report, &err) < 0 ||
            strstr(buffer_text(&report), "##["))
            abort();
    }
    json_decref(result);
    return 0;
}
