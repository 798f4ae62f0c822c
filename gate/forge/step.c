#include "gate/forge/step.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gate/forge/ci.h"
#include "util/file.h"
#include "util/text.h"

/* Above 1 MiB, GitHub drops a step's whole summary. */
enum { SUMMARY_LIMIT = 1000 * 1000 };

static int append_line(const char *variable, const char *text, struct error *err)
{
    const char *path = ci_variable(variable);

    if (!path)
        return 0;

    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    int status = 0;

    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0 || fd_write_all(fd, "\n", 1) < 0)
        status = error_errno(err, "cannot write to '%s', which %s names", path, variable);
    if (fd >= 0)
        close(fd);
    return status;
}

size_t step_summary_room(void)
{
    const char *path = ci_variable("GITHUB_STEP_SUMMARY");
    struct stat file = {0};

    if (!path || (stat(path, &file) == 0 && file.st_size >= SUMMARY_LIMIT))
        return 0;
    return (size_t)(SUMMARY_LIMIT - file.st_size);
}

int step_add_summary(const char *markdown, struct error *err)
{
    return append_line("GITHUB_STEP_SUMMARY", markdown, err);
}

int step_set_output(const char *name, const char *text, struct error *err)
{
    AUTO_BUFFER line = {0};

    buffer_printf(&line, "%s=", name);
    text_add_printable(&line, text, strlen(text));
    return append_line("GITHUB_OUTPUT", buffer_text(&line), err);
}
