/* The run.json of a saved check, judged beside a few small profiles. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "gate/check/recording_analysis.h"
#include "gate/config/config.h"
#include "gate/result/result_json.h"
#include "util/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *top = getenv("PROFDUEL_SOURCE");
    struct recording recording = {path_join(top ? top : ".", "tests/fuzz/rounds")};
    json_auto_t *document = json_loadb((const char *)data, size, 0, NULL);
    struct config *config = NULL;
    AUTO_RESULT result;
    struct error err;

    result_init(&result);
    if (config_parse(&config, CONFIG_FILE_NAME, "", 0, &err) < 0 ||
        !folder_exists(recording.folder))
        abort();
    manifest_init(&recording.manifest);
    manifest_read(&recording.manifest, document);
    if (recordings_conclude(&(struct recordings){&recording, 1, &config->policy}, NULL, &result,
                            &err) == 0)
        json_decref(result_to_json(&result));
    config_free(config);
    recording_release(&recording);
    return 0;
}
