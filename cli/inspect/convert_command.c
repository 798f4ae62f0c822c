#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/inspect/selection.h"
#include "profile/format/format.h"
#include "profile/load/dataset_load.h"
#include "profile/load/merge.h"
#include "util/file.h"
#include "util/text.h"

struct convert_options {
    struct selection selection;
    const char *output;
    const char *format;
    bool cleans;
};

static void encode_pprof(const struct profile *profile, UNUSED const struct measure *measure,
                         struct buffer *out)
{
    profile_encode_pprof(profile, out);
}

/* The first is the default. */
static const struct writer {
    const char *name;
    const char *endings[3];
    bool is_binary;
    void (*encode)(const struct profile *profile, const struct measure *measure,
                   struct buffer *out);
} writers[] = {
    {"pprof", {".gz", ".pprof", ".prof"}, true, encode_pprof},
    {"folded", {".folded", ".collapsed", ".txt"}, false, profile_encode_folded},
    {"speedscope", {".json", ".speedscope"}, false, profile_encode_speedscope},
};

static const struct writer *choose_writer(const struct convert_options *options)
{
    for (const struct writer *writer = writers; writer < writers + ARRAY_LEN(writers); writer++) {
        if (text_equal(options->format, writer->name))
            return writer;
        for (size_t i = 0; !options->format && options->output && i < ARRAY_LEN(writer->endings);
             i++)
            if (writer->endings[i] && text_ends_with(options->output, writer->endings[i]))
                return writer;
    }
    return writers;
}

static bool needs_dataset(const struct convert_options *options)
{
    const struct selection *selection = &options->selection;

    return options->cleans || selection->where.count > 0 || selection->focus.count > 0 ||
           selection->ignore.count > 0 || selection->renames.count > 0;
}

static int load(struct profile **profile, const struct strlist *paths,
                const struct convert_options *options, struct error *err)
{
    const struct strlist sides[SIDE_COUNT] = {[SIDE_CANDIDATE] = *paths};
    struct dataset *dataset = NULL;

    if (!needs_dataset(options))
        return profile_load_merged(profile, paths, err);
    if (dataset_load(&dataset, sides, &options->selection, err) < 0)
        return -1;
    *profile = profile_from_dataset(dataset, SIDE_CANDIDATE);
    dataset_free(dataset);
    return 0;
}

static int write_profile(struct profile *profile, const struct convert_options *options,
                         struct error *err)
{
    const struct writer *writer = choose_writer(options);
    const char *type = options->selection.type;
    bool is_to_stdout = !options->output || text_equal(options->output, "-");
    struct measure measure;
    AUTO_BUFFER bytes = {0};

    if (is_to_stdout && writer->is_binary && isatty(STDOUT_FILENO)) {
        error_set(err, "%s is binary, and standard output is a terminal", writer->name);
        return error_hint(err, "name a file with -o, or choose --format folded");
    }
    if (measure_find(&measure, profile, type ? type : measure_default_type(profile), err) < 0)
        return error_wrap(err, "cannot convert the profile");
    measure_keep_raw(&measure, profile);
    if (type)
        profile->default_type = measure.type;
    if (profile->sample_count == 0)
        console_warn("no data: the profile has no samples");
    writer->encode(profile, &measure, &bytes);
    if (!is_to_stdout)
        return file_write(options->output, buffer_text(&bytes), bytes.length, err);
    fwrite(buffer_text(&bytes), 1, bytes.length, stdout);
    return 0;
}

static int run(struct invocation *call, struct error *err)
{
    const struct convert_options *options = call->options;
    struct profile *profile = NULL;

    if (options->selection.by_label)
        return error_set(err, "--by breaks a report down, and convert prints none");
    if (load(&profile, &call->operands.words, options, err) < 0)
        return -1;
    console_warn_all(&profile->warnings);

    int status = write_profile(profile, options, err);

    profile_free(profile);
    return status;
}

#define FIELD(name) offsetof(struct convert_options, name)

static const struct option flags[] = {
    {.name = "output",
     .letter = 'o',
     .type = OPTION_TEXT,
     .offset = FIELD(output),
     .placeholder = "FILE",
     .help = "Where to write, instead of standard output",
     .example = "cpu.pb.gz"},
    {.name = "format",
     .type = OPTION_TEXT,
     .offset = FIELD(format),
     .placeholder = "FORMAT",
     .choices = (const char *const[]){"pprof", "folded", "speedscope", NULL},
     .help = "What to write; by default what the output's name suggests, else pprof",
     .example = "folded"},
    {.name = "clean",
     .type = OPTION_FLAG,
     .offset = FIELD(cleans),
     .help = "Write one type, with the names and frames that compare would use; filters imply it"},
    {.name = "selection",
     .type = OPTION_GROUP,
     .offset = FIELD(selection),
     .children = selection_flags},
    {0},
};

const struct command convert_command = {
    .name = "convert",
    .operands = "PROFILE...",
    .least_operands = 1,
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Write profiles as pprof, folded stacks or speedscope",
    .description = "A profile is a file in any known format, a folder of them, or - for standard "
                   "input. Several are merged. pprof keeps all sample types and labels; the other "
                   "formats hold the one type that --type picks.",
    .example = "profduel convert recording.jfr -o recording.pb.gz",
    .options = flags,
    .options_size = sizeof(struct convert_options),
    .run = run,
};
