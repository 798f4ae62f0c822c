#include "profile/format/unsupported.h"

#include <string.h>

#include "util/alloc.h"
#include "util/macros.h"
#include "util/protobuf.h"
#include "util/text.h"

#define TO_SPEEDSCOPE "open it in speedscope, and export it from there"
#define OTLP_HINT "send it to Pyroscope and use that as the store, or have the profiler write pprof"
#define RECORD_AGAIN "'profduel record -- PROGRAM' makes a profile that can be read"

struct unsupported_format {
    const char *sign;
    const char *what;
    const char *hint;
};

/* The sign is what the file starts with. */
static const struct unsupported_format by_start[] = {
    {"<?xml version=\"1.0\"?>\n<trace-query-result", "an export of Xcode's Instruments",
     "fold it with: inferno-collapse-xctrace FILE"},
    {"PERFILE2", "a raw perf.data file",
     "on the machine that recorded it, run: perf script -i perf.data > profile.txt"},
    {"\177ELF", "a program", "'profduel record -- PROGRAM' makes a profile of it"},
    {"PK\3\4", "a zip archive", "unpack it, and give the folder"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with: zstd -d FILE"},
    {"\xfd"
     "7zXZ",
     "compressed with xz", "unpack it with: xz -d FILE"},
    {"BZh9", "compressed with bzip2", "unpack it with: bzip2 -d FILE"},
    {"\x04\x22\x4d\x18", "compressed with lz4", "unpack it with: lz4 -d FILE"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch its content with: git lfs pull"},
    {"heap profile:", "a heap profile in the old text form",
     "fetch it without 'debug=1', or convert it with: go tool pprof -proto FILE"},
    {"goroutine profile:", "Go's text form of a profile", "fetch it without 'debug=1'"},
    {"--- contention:", "Go's text form of a profile", "fetch it without 'debug=1'"},
    {"--- mutex:", "Go's text form of a profile", "fetch it without 'debug=1'"},
    {"<?xml", "XML, such as a flame graph's picture", "give the profile that it was drawn from"},
    {"<!DOCTYPE", "a web page", "check the address that it came from"},
    {"<html", "a web page", "check the address that it came from"},
    {"2ELIFREP", "a raw perf.data file",
     "on the machine that recorded it, run: perf script -i perf.data > profile.txt"},
    {"Nettrace", "a .NET EventPipe trace (nettrace)",
     "convert it with: dotnet-trace convert --format speedscope FILE"},
    {"SLOW", "an Android method trace", "open it at profiler.firefox.com, and save it from there"},
    {"SIMPLEPERF", "a simpleperf report", "fold the recording with simpleperf's stackcollapse.py"},
    {"*version\n", "an Android method trace",
     "open it at profiler.firefox.com, and save it from there"},
    {"JAVA PROFILE 1.0", "a Java heap dump (HPROF)", "record allocations with JFR instead"},
    {"MOJ", "in Austin's binary format (MOJO)", "convert it with: mojo2austin FILE OUTPUT"},
    {"memray", "a Memray capture", RECORD_AGAIN},
    {"rbspy0", "rbspy's raw data",
     "convert it with: rbspy report --format collapsed --input FILE --output OUTPUT"},
    {"gmon", "gprof's gmon.out, which has no stacks", RECORD_AGAIN},
    {"v8-version,", "the log of node --prof", "record with node --cpu-prof instead"},
    {"--- heapz", "a heap profile in the old text form",
     "convert it with: go tool pprof -proto FILE"},
    {"Analysis of sampling ", "a report of macOS's sample",
     "fold it with: inferno-collapse-sample FILE"},
    {"Weight\tSelf Weight", "a deep copy from Xcode's Instruments", TO_SPEEDSCOPE},
    {"Bytes Used\t", "a deep copy from Xcode's Instruments", TO_SPEEDSCOPE},
    {"Running Time\tSelf", "a deep copy from Xcode's Instruments", TO_SPEEDSCOPE},
};

/* The sign is a key near the start of a JSON object. */
static const struct unsupported_format by_key[] = {
    {"resourceProfiles", "an OpenTelemetry (OTLP) profile", OTLP_HINT},
    {"resource_profiles", "an OpenTelemetry (OTLP) profile", OTLP_HINT},
    {"mappingTable", "an OpenTelemetry (OTLP) profile", OTLP_HINT},
    {"flamebearer", "a flame graph from Pyroscope's API", "export it as pprof instead"},
    {"gc_samples", "a StackProf profile", "fold it with: stackprof --stackcollapse FILE"},
    {"instrumentTypes", "a timeline of Safari's Web Inspector", TO_SPEEDSCOPE},
    {"rts_arguments", "a GHC profile", TO_SPEEDSCOPE},
    {"dhatFileVersion", "a DHAT heap profile",
     "open it at profiler.firefox.com, and save it from there"},
    {"node_fields", "a V8 heap snapshot, which has no stacks",
     "record with node --heap-prof instead"},
    {"root_frame", "a pyinstrument report", "write it with: pyinstrument --renderer speedscope"},
    {"known_addresses", "samply's list of symbols", "give the profile that lies beside it"},
};

/* 64-bit gperftools starts with the words 0, 3 and 0. */
static const char gperftools_start[24] = {[8] = 3};

/* Whether the bytes start with a field that holds a message. */
static bool starts_with_message(struct protobuf_reader bytes)
{
    unsigned tag = protobuf_left(&bytes) > 0 ? *bytes.at : 0;

    return tag == (1 << 3 | PROTOBUF_BYTES) || tag == (2 << 3 | PROTOBUF_BYTES);
}

/*
 * OTLP has only the fields 1 and 2, and its first holds messages. pprof's first holds two numbers.
 * A field may be longer than the bytes at hand, so only its start is looked at.
 */
static bool is_otlp(const char *start, size_t size)
{
    struct protobuf_reader reader = protobuf_reader_over(start, size);
    struct protobuf_field dictionary;
    uint64_t length = 0;

    if (size > 0 && *start == (2 << 3 | PROTOBUF_BYTES) && !protobuf_next(&reader, &dictionary))
        return false;
    if (protobuf_left(&reader) == 0 || *reader.at++ != (1 << 3 | PROTOBUF_BYTES))
        return false;
    /* That tag is also a line end, so text must not pass. */
    return protobuf_next_varint(&reader, &length) && length > 0 && starts_with_message(reader) &&
           memchr(start, 2 << 3 | PROTOBUF_BYTES, size);
}

/* A binary format's sign such as "memray" could also start a stack, in a text without NULs. */
static bool is_word(const char *sign)
{
    return !sign[strspn(sign, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

/* As a key, and not as the name of a function in some other profile. */
static bool has_key(const char *start, const char *key)
{
    AUTO_FREE char *quoted = xasprintf("\"%s\":", key);

    return start[strspn(start, " \t\r\n")] == '{' && strstr(start, quoted);
}

static int refuse(const struct unsupported_format *format, struct error *err)
{
    error_set(err, "it is %s", format->what);
    return error_hint(err, "%s", format->hint);
}

int unsupported_format_check(const char *start, size_t size, struct error *err)
{
    static const struct unsupported_format otlp = {"", "an OpenTelemetry (OTLP) profile",
                                                   OTLP_HINT};
    static const struct unsupported_format gperftools = {
        "", "a CPU profile of gperftools, which has no names",
        "convert it with: pprof -proto PROGRAM FILE"};

    for (size_t i = 0; i < ARRAY_LEN(by_start); i++)
        if (text_starts_with(start, by_start[i].sign) &&
            (!is_word(by_start[i].sign) || strlen(start) < size))
            return refuse(&by_start[i], err);
    for (size_t i = 0; i < ARRAY_LEN(by_key); i++)
        if (has_key(start, by_key[i].sign))
            return refuse(&by_key[i], err);
    if (size >= sizeof(gperftools_start) &&
        memcmp(start, gperftools_start, sizeof(gperftools_start)) == 0)
        return refuse(&gperftools, err);
    return is_otlp(start, size) ? refuse(&otlp, err) : 0;
}
