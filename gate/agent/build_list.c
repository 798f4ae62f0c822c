#include "gate/agent/build_list.h"

#include <ctype.h>
#include <string.h>

#include "util/input.h"
#include "util/text.h"

enum { LARGEST_LIST = 4 << 20 };

static int add_line(json_t *builds, char *line, struct error *err)
{
    char *rest = NULL;
    char *id = strtok_r(line, " \t", &rest);
    const char *commit = strtok_r(NULL, " \t", &rest);

    if (!commit || id[strspn(id, "0123456789abcdefABCDEF")]) {
        error_set(err, "it is not BUILD-ID COMMIT [SERVICE]");
        return error_hint(err, "'readelf -n PROGRAM' prints the build id");
    }
    for (char *at = id; *at; at++)
        *at = (char)tolower((unsigned char)*at);

    json_t *build = json_ensure_object(builds, id);

    json_put_text(build, "commit", commit);
    json_put_text(build, "service", rest ? text_trim(rest) : NULL);
    return 0;
}

int build_list_read(json_t *builds, const char *path, struct error *err)
{
    AUTO_BUFFER text = {0};
    size_t number = 0;

    if (input_read_file(path, LARGEST_LIST, &text, err) < 0)
        return -1;
    for (char *rest = text.data; rest;) {
        char *line = text_trim(strsep(&rest, "\n"));

        number++;
        if (*line && *line != '#' && add_line(builds, line, err) < 0)
            return error_wrap(err, "cannot read line %zu of '%s'", number, path);
    }
    return 0;
}
