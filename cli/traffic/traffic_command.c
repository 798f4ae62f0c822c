#include "cli/console.h"
#include "cli/traffic/commands.h"
#include "replay/load/counts.h"
#include "replay/load/settings.h"
#include "util/text.h"
#include "util/units.h"

const struct option filter_flags[] = {
    {.name = "only-host",
     .type = OPTION_LIST,
     .offset = offsetof(struct request_filter, hosts),
     .placeholder = "PATTERN",
     .help = "Keep only what was captured for this host",
     .example = "api.example.com"},
    {.name = "method",
     .type = OPTION_LIST,
     .offset = offsetof(struct request_filter, methods),
     .placeholder = "METHOD",
     .help = "Keep only this method",
     .example = "GET"},
    {.name = "path",
     .type = OPTION_LIST,
     .offset = offsetof(struct request_filter, paths),
     .check = settings_check_path_pattern,
     .placeholder = "PATTERN",
     .help = "Keep only these paths; `*` matches anything",
     .example = "/api/*"},
    {.name = "exclude-path",
     .type = OPTION_LIST,
     .offset = offsetof(struct request_filter, excluded_paths),
     .check = settings_check_path_pattern,
     .placeholder = "PATTERN",
     .help = "Leave these paths out",
     .example = "/health"},
    {0},
};

const struct option scrub_flags[] = {
    {.name = "field",
     .type = OPTION_LIST,
     .offset = offsetof(struct scrub_rules, chosen),
     .placeholder = "NAME",
     .help = "Also replace this header, or query, form, JSON or XML field; `*` matches anything",
     .example = "email"},
    {.name = "keep",
     .type = OPTION_LIST,
     .offset = offsetof(struct scrub_rules, kept),
     .placeholder = "NAME",
     .help = "Leave this header, cookie or field as it is",
     .example = "locale"},
    {.name = "emails",
     .type = OPTION_FLAG,
     .offset = offsetof(struct scrub_rules, replaces_emails),
     .help = "Also replace e-mail addresses, each always by the same one"},
    {.name = "ip-addresses",
     .type = OPTION_FLAG,
     .offset = offsetof(struct scrub_rules, replaces_ip_addresses),
     .help = "Also replace IP addresses, each always by the same one"},
    {.name = "keep-files",
     .type = OPTION_FLAG,
     .offset = offsetof(struct scrub_rules, keeps_files),
     .help = "Look into uploaded files, instead of overwriting them"},
    {0},
};

const struct option route_flags[] = {
    {.name = "route",
     .type = OPTION_LIST,
     .check = settings_check_path,
     .placeholder = "PATTERN",
     .help = "A route whose ids do not look like ids",
     .example = "/users/{name}"},
    {0},
};

static void note_remains(const struct scrubber *scrubber, const struct scrub_audit *audit)
{
    AUTO_STRLIST lines = {0};

    scrub_audit_describe(audit, &lines);
    if (scrubber->binary_body_count > 0)
        strlist_addf(&lines, "binary bodies, in which a secret may have no name to go by: %zu",
                     scrubber->binary_body_count);
    if (lines.count > 0)
        console_note("this is left in the file and may be secret or personal:");
    for (size_t i = 0; i < lines.count; i++)
        console_note("  %s", lines.items[i]);
}

void traffic_note_written(json_t *counts, size_t written, const struct scrubber *scrubber,
                          const struct scrub_audit *audit)
{
    json_put_number(counts, "written", (double)written);

    AUTO_FREE char *account = counts_describe(counts);
    AUTO_FREE char *places = strlist_join(&scrubber->places, ", ");

    console_note("%s", account);
    if (scrubber->replaced_count > 0)
        console_note("%s value%s replaced, such as: %s",
                     units_count((double)scrubber->replaced_count).text,
                     text_plural(scrubber->replaced_count), places);
    if (scrubber->dropped_body_count > 0)
        console_warn("bodies left out, since their Content-Encoding hides what is in them: %zu",
                     scrubber->dropped_body_count);
    if (scrubber->blanked_file_count > 0)
        console_warn("uploaded files overwritten: %zu; pass --keep-files if the service must be "
                     "able to read them",
                     scrubber->blanked_file_count);
    note_remains(scrubber, audit);
}

const struct command traffic_command = {
    .name = "traffic",
    .summary = "List, record, scrub or replay captured requests",
    .subcommands =
        (const struct command *const[]){&traffic_list_command, &traffic_capture_command,
                                        &traffic_scrub_command, &traffic_replay_command, NULL},
};
