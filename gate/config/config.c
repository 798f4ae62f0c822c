#include "gate/config/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "gate/config/yaml_keys.h"
#include "replay/dependency/settings.h"
#include "util/file.h"
#include "util/input.h"
#include "util/text.h"

#define LARGEST_CONFIG ((size_t)1 << 20)
enum { LONGEST_SERVICE_NAME = 100 };

static const char *const file_names[] = {CONFIG_FILE_NAME, ".profduel.yaml"};

int config_check_service_name(const char *name, struct error *err)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)name[i]))
            return error_set(err, "a service's name must be one line of text");
    if (length == 0 || length > LONGEST_SERVICE_NAME)
        return error_set(err, "a service's name must have 1 to %d bytes", LONGEST_SERVICE_NAME);
    return 0;
}

const struct option config_keys[] = {
    {.name = "service",
     .type = OPTION_TEXT,
     .offset = offsetof(struct config, service),
     .check = config_check_service_name,
     .help = "The name that baselines and comments go by; without it, `default`",
     .example = "shop"},
    {.type = OPTION_GROUP, .offset = offsetof(struct config, check), .children = check_keys},
    {.name = "dependencies",
     .type = OPTION_SECTIONS,
     .offset = offsetof(struct config, dependencies),
     .children = dependency_keys,
     .item_size = sizeof(struct dependency_settings),
     .check = dependency_check_name,
     .per_commit = true},
    {.type = OPTION_GROUP, .offset = offsetof(struct config, traffic), .children = traffic_keys},
    {.type = OPTION_GROUP, .offset = offsetof(struct config, baseline), .children = baseline_keys},
    {.type = OPTION_GROUP, .offset = offsetof(struct config, policy), .children = policy_keys},
    {.type = OPTION_GROUP, .offset = offsetof(struct config, forge), .children = forge_keys},
    {0},
};

static struct config *config_new(const char *path)
{
    struct config *config = xcalloc(1, sizeof(*config));
    AUTO_FREE char *folder = path_folder(path ? path : ".");
    AUTO_FREE char *absolute = path_absolute(folder);

    config->path = arena_strdup(&config->arena, path);
    config->folder = arena_strdup(&config->arena, absolute);
    config->written = json_object();
    options_init(config_keys, config);
    return config;
}

int config_parse(struct config **out, const char *path, const void *bytes, size_t size,
                 struct error *err)
{
    struct config *config = config_new(path);
    struct input *input = NULL;
    AUTO_BUFFER text = {0};
    int status = input_open_memory(&input, bytes, size, err);

    if (status == 0)
        status = input_read_all(input, LARGEST_CONFIG, &text, err);
    input_close(input);
    if (status < 0 || yaml_keys_read(buffer_text(&text), text.length, config_keys, config,
                                     &config->arena, config->written, err) < 0) {
        config_free(config);
        return error_wrap(err, "%s", path);
    }
    *out = config;
    return 0;
}

const char *config_other_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(file_names); i++)
        if (strcmp(name, file_names[i]) == 0)
            return file_names[1 - i];
    return NULL;
}

char *config_find(const char *start)
{
    AUTO_FREE char *folder = path_absolute(start);

    for (bool is_start = true;; is_start = false) {
        for (size_t i = 0; i < ARRAY_LEN(file_names); i++) {
            AUTO_FREE char *path = path_join(folder, file_names[i]);

            if (file_exists(path))
                return xstrdup(is_start && strcmp(start, ".") == 0 ? file_names[i] : path);
        }

        AUTO_FREE char *git = path_join(folder, ".git");
        char *slash = strrchr(folder, '/');

        if (file_exists(git) || !slash || slash == folder)
            return NULL;
        *slash = '\0';
    }
}

int config_load(struct config **config, const char *path, struct error *err)
{
    AUTO_FREE char *found = path ? xstrdup(path) : config_find(".");
    AUTO_BUFFER text = {0};

    if (!found) {
        *config = config_new(NULL);
        return 0;
    }
    if (input_read_file(found, LARGEST_CONFIG, &text, err) < 0)
        return -1;
    return config_parse(config, found, buffer_text(&text), text.length, err);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    options_release(config_keys, config);
    json_decref(config->written);
    arena_release(&config->arena);
    free(config);
}

const char *config_service(const struct config *config)
{
    return config->service ? config->service : "default";
}
