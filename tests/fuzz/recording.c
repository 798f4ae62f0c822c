/* The run.json of a saved check, judged beside a few small profiles. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "gate/check/hearing.h"
#include "gate/config/config.h"
#include "util/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *top = getenv("PROFDUEL_SOURCE");
    struct recording recording = {path_join(top ? top : ".", "tests/fuzz/rounds"),
                                  json_loadb((const char *)data, size, 0, NULL)};
    struct config *config = NULL;
    json_t *result = NULL;
    struct error err;

    if (config_parse(&config, CONFIG_FILE_NAME, "", 0, &err) < 0 ||
        !folder_exists(recording.folder))
        abort();
    /* recording_open() takes nothing else. */
    if (json_is_object(recording.manifest))
        hearing_conclude(&(struct hearing){&recording, 1, &config->policy}, &result, &err);
    json_decref(result);
    config_free(config);
    recording_release(&recording);
    return 0;
}
