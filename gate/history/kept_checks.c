#include "gate/history/kept_checks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gate/config/config.h"
#include "gate/config/option_words.h"

int kept_checks_digest(const struct check_options *options, bool is_reversed, struct digest *digest,
                       struct error *err)
{
    struct config *config = NULL;
    AUTO_STRLIST words = {0};
    AUTO_BUFFER text = {0};

    if (config_load(&config, options->config_path, err) < 0)
        return -1;

    bool has_file = config->path != NULL;

    json_add_document(&text, config->written);
    config_free(config);
    if (!has_file) {
        error_set(err, "there is no " CONFIG_FILE_NAME " in this folder or above it");
        return error_hint(err, "'profduel init' writes one, and --config names one elsewhere");
    }
    options_to_words(policy_flags, &options->policy, &words);
    for (size_t i = 0; i < words.count; i++)
        buffer_printf(&text, "%s\n", words.items[i]);
    buffer_printf(&text, "%" PRId64 " %d %s", options->budget_ns, is_reversed, PACKAGE_VERSION);
    *digest = digest_sha256(text.data, text.length);
    return 0;
}

const char *kept_checks_folder(const struct check_options *options, const struct repo *repo)
{
    const char *cache = options && options->cache ? options->cache : getenv("PROFDUEL_CACHE");

    return cache && *cache ? cache : repo_state_folder(repo);
}
