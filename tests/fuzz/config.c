/* A .profduel.yml, with every key's own check. */
#include <stdint.h>

#include "gate/config/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config *config = NULL;
    struct error err;

    config_parse(&config, CONFIG_FILE_NAME, data, size, &err);
    config_free(config);
    return 0;
}
