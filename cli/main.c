/* Finds the command, runs it, prints its error once and picks the exit code. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/help.h"
#include "util/secret.h"
#include "util/text.h"

static int print_help(const struct command *command, const char *path)
{
    AUTO_BUFFER help = {0};

    help_render(command, path, &help);
    fputs(buffer_text(&help), stdout);
    return 0;
}

static int check_operands(const struct command *command, const char *path,
                          struct operands *operands, struct error *err)
{
    AUTO_BUFFER usage = {0};

    if (!command->takes_command)
        strlist_add_all(&operands->words, &operands->command);
    if (operands->words.count < command->least_operands)
        error_set(err, "'%s' needs %s", path, command->operands);
    else if (operands->words.count > command->most_operands)
        error_set(err, "unexpected argument '%s'", operands->words.items[command->most_operands]);
    else
        return 0;
    help_add_usage(command, path, &usage);
    return error_hint(err, "usage: %s", buffer_text(&usage));
}

static int run_command(const struct command *command, const char *path, char *const *arguments,
                       enum exit_code *code, struct error *err)
{
    static const struct option no_options[] = {{0}};
    const struct option *table = command->options ? command->options : no_options;
    struct invocation call = {.options = xcalloc(1, command->options_size)};

    options_init(table, call.options);

    int status = options_parse(table, call.options, arguments, &call.operands, err);

    if (status == 0 && call.operands.wants_help)
        print_help(command, path);
    else if (status == 0)
        status =
            check_operands(command, path, &call.operands, err) < 0 ? -1 : command->run(&call, err);
    *code = call.exit_code;
    operands_release(&call.operands);
    options_release(table, call.options);
    free(call.options);
    return status;
}

static int dispatch(const struct command *command, const char *path, char *const *arguments,
                    enum exit_code *code, struct error *err)
{
    const char *word = arguments[0];

    if (!command->subcommands)
        return run_command(command, path, arguments, code, err);
    if (text_equal(word, "--help") || text_equal(word, "-h") || text_equal(word, "help"))
        return print_help(command, path);
    if (!word) {
        error_set(err, "'%s' needs a command", path);
        return error_hint(err, "'%s --help' lists them", path);
    }

    const struct command *nearest = command->subcommands[0];

    for (const struct command *const *sub = command->subcommands + 1; *sub; sub++)
        if (text_distance((*sub)->name, word) < text_distance(nearest->name, word))
            nearest = *sub;
    if (strcmp(nearest->name, word) != 0) {
        error_set(err, "unknown command '%s'", word);
        return error_hint(err, "the nearest is '%s'; '%s --help' lists them all", nearest->name,
                          path);
    }

    AUTO_FREE char *sub_path = xasprintf("%s %s", path, word);

    return dispatch(nearest, sub_path, arguments + 1, code, err);
}

/* Else the next file to be opened would take a closed stream's number, and receive the report. */
static void plug_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            _exit(EXIT_ERROR);
}

int main(int argc, char **argv)
{
    enum exit_code code = EXIT_PASS;
    struct error err = {0};
    int status = 0;

    log_set_handler(console_log);
    plug_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    secret_hide_from_proc();
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        puts("profduel " PACKAGE_VERSION);
    else
        status = dispatch(&profduel_command, "profduel", argv + (argc > 0), &code, &err);
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_errno(&err, "cannot write to standard output");
    console_end_progress();
    if (status < 0)
        console_error(&err);
    return status < 0 ? EXIT_ERROR : (int)code;
}
