#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/setup/pipeline.h"
#include "gate/config/config.h"
#include "gate/setup/dependency_search.h"
#include "gate/setup/port_option.h"
#include "gate/setup/templates.h"
#include "gate/setup/trial.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/text.h"

#define SUGGESTED_CAPTURE "perf/traffic.har"
#define PORT_GRACE_NS (3 * NS_PER_SECOND)
/* A shorter command is mostly its own start. */
#define SHORTEST_COMMAND_NS (100 * NS_PER_MS)

struct init_options {
    struct pipeline_options pipeline;
    bool no_try;
};

/* The config as it stands, which a trial may correct. */
struct draft {
    struct project *project;
    const char *failed_run; /* the guess that opened no port */
    int port;               /* that the service opens whatever $PORT says, or 0 */
    const char *dependency_keys;
    bool has_failed; /* a step of its last trial */
    bool has_worked;
};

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
     .offset = offsetof(struct init_options, pipeline.forge),
     .placeholder = "NAME",
     .fallback = "auto",
     .choices = pipeline_forge_names,
     .help = "Whose CI files to write; auto goes by the remote and the files that are there",
     .example = "gitlab"},
    {.name = "url",
     .type = OPTION_TEXT,
     .offset = offsetof(struct init_options, pipeline.url),
     .placeholder = "URL",
     .help = "Where CI gets profduel's tarball: a URL, or a path in the repository",
     .example = "https://files.example.com/profduel.tar.gz"},
    {.name = "sha256",
     .type = OPTION_TEXT,
     .offset = offsetof(struct init_options, pipeline.sha256),
     .placeholder = "HEX",
     .check = check_sha256,
     .help = "The tarball's checksum",
     .example = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {.name = "no-try",
     .type = OPTION_FLAG,
     .offset = offsetof(struct init_options, no_try),
     .help = "Only guess: build and start nothing"},
    {0},
};

static void add_key(struct buffer *out, const char *comment, const char *key, const char *value)
{
    buffer_printf(out, "\n# %s\n%s: ", comment, key);
    template_add_scalar(out, value);
    buffer_add_char(out, '\n');
}

static void add_command_keys(struct buffer *out, const struct project *project)
{
    AUTO_FREE char *example =
        xasprintf("%s ARGUMENTS", project->program ? project->program : "./program");

    add_key(out,
            "Nothing here seems to serve requests, so a plain command is measured from start to\n"
            "# end. Give it the same work each time, for a tenth of a second or more.",
            project->run ? "run" : "# run", project->run ? project->run : example);
    add_key(out, "If 'run' starts a service on $PORT after all, name its recorded requests.",
            "# traffic", SUGGESTED_CAPTURE);
    buffer_add_char(out, '\n');
}

static void add_service_keys(struct buffer *out, const struct draft *draft)
{
    const struct project *project = draft->project;
    AUTO_FREE char *example =
        xasprintf("%s --port $PORT", project->program ? project->program : "./server");

    if (draft->failed_run)
        add_key(
            out,
            "Starts the service on 127.0.0.1 at $PORT. This guess ended without opening a port.",
            "# run", draft->failed_run);
    else
        add_key(out, "Starts the service, which must listen on 127.0.0.1 at $PORT.",
                project->run ? "run" : "# run", project->run ? project->run : example);
    if (draft->port)
        buffer_printf(
            out, "\n# It ignores $PORT, so the two builds cannot run side by side.\nport: %d\n",
            draft->port);
    add_key(out,
            "Recorded requests: HAR, GoReplay, pcap or an access log. Without this key, 'run' "
            "is\n# a plain command that is measured from start to end.",
            "traffic", project->capture ? project->capture : SUGGESTED_CAPTURE);
    buffer_add_text(out, "\n"
                         "# ready: /health   # answers once the service can take requests\n"
                         "# writes: true     # replay POST, PUT and DELETE too\n");
}

/* A key without a guess is written as a comment, so that `check` names it as missing. */
static void add_config(struct buffer *out, const struct draft *draft)
{
    const struct project *project = draft->project;

    buffer_add_text(out, "service: ");
    template_add_scalar(out, project->name);
    buffer_add_char(out, '\n');
    add_key(out, "Builds a commit, optimized and with debug information.",
            project->build ? "build" : "# build", project->build ? project->build : "COMMAND");
    if (project->is_command)
        add_command_keys(out, project);
    else
        add_service_keys(out, draft);
    buffer_add_text(out, "# budget: 60s      # measuring time, builds aside\n"
                         "# paths: [src]     # a change outside these passes at once\n");
    buffer_add_text(out, draft->dependency_keys);
}

static int try_once(struct draft *draft, struct trial *trial, struct error *err)
{
    AUTO_FREE char *path = path_join(draft->project->folder, CONFIG_FILE_NAME);
    AUTO_BUFFER text = {0};
    struct diagnostics diagnostics = {0};

    add_config(&text, draft);
    if (config_parse(&diagnostics.config, path, text.data, text.length, err) < 0)
        return -1;
    trial_run(trial, &diagnostics);
    draft->has_failed = diagnostics.problem_count > 0;
    draft->has_worked = trial->has_worked;
    fputs(buffer_text(&diagnostics.report), stdout);
    buffer_release(&diagnostics.report);
    config_free(diagnostics.config);
    return interrupt_check(err);
}

/* A fixed port would keep the builds from taking turns, so an option that sets one comes first. */
static int try_port_option(struct draft *draft, struct trial *trial, struct error *err)
{
    struct project *project = draft->project;
    const char *guess = project->run;
    const char *command =
        project->program && text_starts_with(guess, project->program) ? project->program : guess;

    /* A package manager or a list of commands would take the option for itself. */
    if (strstr(command, "$PORT") || strpbrk(command, ";&|") || text_starts_with(command, "npm "))
        return 0;

    AUTO_FREE char *option = port_option_find(command, project->folder);
    struct trial retrial = {.port_grace_ns = PORT_GRACE_NS, .is_built = true};

    if (!option)
        return 0;
    project->run = arena_printf(&project->arena, "%s %s", command, option);
    console_say("Trying again with '%s', by its help", option);
    if (try_once(draft, &retrial, err) < 0)
        return -1;
    if (trial->other_port && !retrial.has_opened_port)
        project->run = guess;
    else
        *trial = retrial;
    return 0;
}

static int try_and_correct(struct draft *draft, struct error *err)
{
    struct project *project = draft->project;
    /* A service that does not read a guessed variable would migrate its usual database. */
    struct trial trial = {.port_grace_ns = PORT_GRACE_NS,
                          .only_builds = *draft->dependency_keys != '\0'};

    interrupt_catch();
    if (try_once(draft, &trial, err) < 0)
        return -1;
    while (trial.has_worked && trial.cpu_ns < SHORTEST_COMMAND_NS && project_raise_work(project))
        if (try_once(draft, &trial, err) < 0)
            return -1;
    if (trial.is_built && project->build && !project->run)
        project_find_program(project);
    if (project->run && (trial.has_ended_without_port || trial.other_port) &&
        try_port_option(draft, &trial, err) < 0)
        return -1;
    if (trial.has_ended_without_port) {
        draft->failed_run = project->run;
        project->run = NULL;
    }
    draft->port = trial.other_port;
    if (!draft->port)
        return 0;
    console_say("Trying again with 'port: %d'", draft->port);
    return try_once(draft, &trial, err);
}

static void add_config_steps(struct setup *setup, const struct draft *draft)
{
    const struct project *project = draft->project;

    if (draft->has_failed)
        strlist_add(&setup->steps_left, "Mend the problem above; 'profduel doctor' tries again.");
    if (project->is_command) {
        strlist_addf(&setup->steps_left, "In %s, set 'run' to a command that does typical work%s.",
                     setup->config_path,
                     project->run ? ", unless the tests and benchmarks do" : "");
        strlist_add(&setup->steps_left, "Run 'profduel check', and commit the config.");
        return;
    }
    if (!project->run)
        strlist_addf(&setup->steps_left, "In %s, set 'run'%s.", setup->config_path,
                     project->build ? "" : ", and 'build' if the service needs one");
    else if (!draft->has_worked || draft->port)
        strlist_addf(&setup->steps_left, "In %s, see that 'run' makes the service listen on $PORT.",
                     setup->config_path);
    if (*draft->dependency_keys)
        strlist_add(&setup->steps_left,
                    "Under 'dependencies', see that the service reads each 'env', and that 'init' "
                    "makes the schema and enough data. Install their servers in CI too. Then "
                    "'profduel doctor' starts the service.");
    if (!project->capture)
        strlist_add(&setup->steps_left, "Save a capture as " SUGGESTED_CAPTURE
                                        "; 'profduel traffic capture' records one.");
    strlist_add(&setup->steps_left,
                "Run 'profduel check', and commit the config and the capture. 'profduel traffic "
                "scrub' takes secrets out of a capture.");
}

static int run(struct invocation *call, struct error *err)
{
    const struct init_options *given = call->options;
    const struct pipeline_options *options = &given->pipeline;
    AUTO_SETUP setup = {0};
    AUTO_PROJECT project = {0};
    AUTO_BUFFER config = {0};
    AUTO_BUFFER dependency_keys = {0};
    AUTO_STRLIST dependencies = {0};

    if (!options->url != !options->sha256)
        return error_set(err, "--url and --sha256 go together");
    if (setup_init(&setup, err) < 0)
        return -1;
    project_detect(&project, setup.folder);
    console_say("Project: %s", project.kind ? project.kind : "not recognized");
    if (!project.is_command)
        console_say("Capture: %s", project.capture ? project.capture : "none found");
    dependencies_propose(setup.folder, &dependency_keys, &dependencies);

    AUTO_FREE char *kinds = strlist_join(&dependencies, ", ");

    if (dependencies.count)
        console_say("Dependencies: %s", kinds);

    struct draft draft = {.project = &project, .dependency_keys = buffer_text(&dependency_keys)};

    if (!setup_has(&setup, setup.config_path)) {
        if (!given->no_try && try_and_correct(&draft, err) < 0)
            return -1;
        add_config_steps(&setup, &draft);
    }
    add_config(&config, &draft);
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
    .description = "Goes by the project's files and its git remote. It builds and starts what it "
                   "guessed, replaces no file, and lists what is left to do.",
    .example = "profduel init --forge github",
    .options = init_flags,
    .options_size = sizeof(struct init_options),
    .run = run,
};
