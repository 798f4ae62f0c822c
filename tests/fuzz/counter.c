#include "gate/canary/counter.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    double count;

    counter_parse((const char *)data, size, NULL, &count, &err);
    counter_parse((const char *)data, size, "m{a=\"b\",c!=\"d\"}", &count, &err);
    return 0;
}
