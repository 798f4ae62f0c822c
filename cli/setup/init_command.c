#include <string.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/setup/pipeline.h"
#include "gate/config/config.h"
#include "gate/setup/dependency_search.h"
#include "gate/setup/templates.h"
#include "util/digest.h"

#define SUGGESTED_CAPTURE "perf/traffic.har"

static int check_sha256(const char *text, struct error *err)
{
    size_t digits = sizeof(struct digest) - 1;

    if (strlen(text) == digits && strspn(text, "0123456789abcdefABCDEF") == digits)
        return 0;
    return error_set(err, "'%s' is not %zu hexadecimal digits", text, digits);
}

static const struct option init_flags[] = {
    {.name = "forge",
     .type = OPTION_CHOICE,
     .offset = offsetof(struct pipeline_options, forge),
     .placeholder = "NAME",
     .fallback = "auto",
     .choices = pipeline_forge_names,
     .help = "Whose CI files to write; auto goes by the remote and the files that are there",
     .example = "gitlab"},
    {.name = "url",
     .type = OPTION_TEXT,
     .offset = offsetof(struct pipeline_options, url),
     .placeholder = "URL",
     .help = "Where CI gets profduel's tarball: a URL, or a path in the repository",
     .example = "https://files.example.com/profduel.tar.gz"},
    {.name = "sha256",
     .type = OPTION_TEXT,
     .offset = offsetof(struct pipeline_options, sha256),
     .placeholder = "HEX",
     .check = check_sha256,
     .help = "The tarball's checksum",
     .example = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {0},
};

static void add_key(struct buffer *out, const char *comment, const char *key, const char *value)
{
    buffer_printf(out, "\n# %s\n%s: ", comment, key);
    template_add_scalar(out, value);
    buffer_add_char(out, '\n');
}

/* A key without a guess is written as a comment, so that `check` names it as missing. */
static void add_config(struct buffer *out, const struct project *project)
{
    buffer_add_text(out, "service: ");
    template_add_scalar(out, project->name);
    buffer_add_char(out, '\n');
    add_key(out, "Builds a commit, optimized and with debug information.",
            project->build ? "build" : "# build", project->build ? project->build : "make");
    add_key(out, "Starts the service, which must listen on 127.0.0.1 at $PORT.",
            project->run ? "run" : "# run", project->run ? project->run : "./server --port $PORT");
    add_key(out, "Recorded requests: HAR, GoReplay, pcap or an access log.", "traffic",
            project->capture ? project->capture : SUGGESTED_CAPTURE);
    buffer_add_text(out, "\n"
                         "# ready: /health   # answers once the service can take requests\n"
                         "# writes: true     # replay POST, PUT and DELETE too\n"
                         "# budget: 60s      # measuring time, builds aside\n"
                         "# paths: [src]     # a change outside these passes at once\n");
}

static void add_config_steps(struct setup *setup, const struct project *project,
                             bool has_dependencies)
{
    if (project->run)
        strlist_addf(&setup->steps_left, "In %s, see that 'run' makes the service listen on $PORT.",
                     setup->config_path);
    else
        strlist_addf(&setup->steps_left, "In %s, set 'run', and 'build' if the service needs one.",
                     setup->config_path);
    if (has_dependencies)
        strlist_add(&setup->steps_left,
                    "Under 'dependencies', see that the service reads each 'env', and that 'init' "
                    "makes the schema and enough data. Install their servers in CI too.");
    if (!project->capture)
        strlist_add(&setup->steps_left, "Save a capture as " SUGGESTED_CAPTURE
                                        "; 'profduel traffic capture' records one.");
    strlist_add(&setup->steps_left,
                "Run 'profduel check', and commit the config and the capture. 'profduel traffic "
                "scrub' takes secrets out of a capture.");
}

static int run(struct invocation *call, struct error *err)
{
    const struct pipeline_options *options = call->options;
    AUTO_SETUP setup = {0};
    AUTO_PROJECT project = {0};
    AUTO_BUFFER config = {0};
    AUTO_STRLIST dependencies = {0};

    if (!options->url != !options->sha256)
        return error_set(err, "--url and --sha256 go together");
    if (setup_init(&setup, err) < 0)
        return -1;
    project_detect(&project, setup.folder);
    console_say("Project: %s", project.kind ? project.kind : "not recognized");
    console_say("Capture: %s", project.capture ? project.capture : "none found");
    add_config(&config, &project);
    dependencies_propose(setup.folder, &config, &dependencies);

    AUTO_FREE char *kinds = strlist_join(&dependencies, ", ");

    if (dependencies.count)
        console_say("Dependencies: %s", kinds);
    if (!setup_has(&setup, setup.config_path))
        add_config_steps(&setup, &project, dependencies.count > 0);
    if (setup_write(&setup, setup.config_path, buffer_text(&config), err) < 0 ||
        pipeline_write(&setup, &project, options, err) < 0)
        return -1;
    if (setup.steps_left.count)
        console_say("Left to do:");
    for (size_t i = 0; i < setup.steps_left.count; i++)
        console_say("  %zu. %s", i + 1, setup.steps_left.items[i]);
    return 0;
}

const struct command init_command = {
    .name = "init",
    .summary = "Write a config and a CI workflow for the service in this folder",
    .description = "Goes by the project's files and its git remote, replaces no file, and lists "
                   "what is left to do.",
    .example = "profduel init --forge github",
    .options = init_flags,
    .options_size = sizeof(struct pipeline_options),
    .run = run,
};
