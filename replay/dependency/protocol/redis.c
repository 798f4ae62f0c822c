/* RESP 2 and 3. A statement is a command's name, with one "?" for all its keys and arguments. */
#include <ctype.h>
#include <string.h>

#include "replay/dependency/protocol/protocol.h"
#include "util/patterns.h"

enum { LONGEST_NAME = 32, MOST_DIGITS = 10, LINE_END_SIZE = 2 };

struct redis {
    struct buffer command;
    int64_t arguments_left;
    int64_t arguments_read;
    int64_t values_left; /* of the reply, at every depth */
    bool is_push;
};

/* The number after a line's type byte. Anything but digits, such as the "-1" of a null, is -1. */
static int64_t parse_count(const uint8_t *line, size_t size)
{
    int64_t count = 0;

    if (size <= 1 + LINE_END_SIZE || size > 1 + MOST_DIGITS + LINE_END_SIZE)
        return -1;
    for (size_t i = 1; i < size - LINE_END_SIZE; i++) {
        if (!isdigit(line[i]))
            return -1;
        count = count * 10 + (line[i] - '0');
    }
    return count;
}

static bool add_name(struct buffer *command, const uint8_t *name, size_t size)
{
    if (size == 0 || size > LONGEST_NAME)
        return false;
    if (command->length > 0)
        buffer_add_char(command, ' ');
    for (size_t i = 0; i < size; i++) {
        if (!isalpha(name[i]) && name[i] != '.' && name[i] != '_' && name[i] != '-')
            return false;
        buffer_add_char(command, (char)toupper(name[i]));
    }
    return true;
}

static bool takes_subcommand(const struct buffer *command)
{
    static const char *const containers[] = {"ACL",      "CLIENT", "CLUSTER", "CONFIG",
                                             "FUNCTION", "MEMORY", "OBJECT",  "PUBSUB",
                                             "SCRIPT",   "XGROUP", "XINFO",   NULL};

    return patterns_match(containers, buffer_text(command));
}

static void end_command(struct connection *connection, struct redis *redis, bool has_arguments)
{
    buffer_add_text(&redis->command, has_arguments ? " ?" : "");
    connection_open_call(connection, 1, buffer_text(&redis->command), NULL);
    buffer_set_length(&redis->command, 0);
}

static int64_t read_inline_command(struct connection *connection, struct redis *redis,
                                   const uint8_t *line, size_t size)
{
    size_t name_size = 0;

    while (!isspace(line[name_size]))
        name_size++;
    if (name_size == 0 && size <= LINE_END_SIZE)
        return (int64_t)size;
    if (!add_name(&redis->command, line, name_size))
        return MESSAGE_UNREADABLE;
    end_command(connection, redis, line[name_size] == ' ');
    return (int64_t)size;
}

static int64_t read_argument(struct connection *connection, struct redis *redis,
                             const uint8_t *bytes, size_t line_size, size_t size)
{
    int64_t length = parse_count(bytes, line_size);
    bool is_name = redis->arguments_read == 0 ||
                   (redis->arguments_read == 1 && takes_subcommand(&redis->command));

    if (bytes[0] != '$' || length < 0 || (is_name && length > LONGEST_NAME))
        return MESSAGE_UNREADABLE;
    if (is_name && size < line_size + (size_t)length)
        return MESSAGE_INCOMPLETE;
    if (is_name && !add_name(&redis->command, bytes + line_size, (size_t)length))
        return MESSAGE_UNREADABLE;
    redis->arguments_read++;
    if (--redis->arguments_left == 0)
        end_command(connection, redis, !is_name);
    return (int64_t)line_size + length + LINE_END_SIZE;
}

static int64_t read_from_client(struct connection *connection, struct redis *redis,
                                const uint8_t *bytes, size_t line_size, size_t size)
{
    if (redis->arguments_left > 0)
        return read_argument(connection, redis, bytes, line_size, size);
    if (bytes[0] != '*')
        return read_inline_command(connection, redis, bytes, line_size);
    redis->arguments_left = parse_count(bytes, line_size);
    redis->arguments_read = 0;
    return redis->arguments_left < 0 ? MESSAGE_UNREADABLE : (int64_t)line_size;
}

/* The rows of a reply are its strings and numbers. */
static int64_t read_from_server(struct connection *connection, struct redis *redis,
                                const uint8_t *line, size_t size)
{
    int64_t count = parse_count(line, size);
    bool is_string = line[0] && strchr("$=!", line[0]) && count >= 0;

    if (!line[0] || !strchr("+-:$*_,#!=(%~>|", line[0]) || redis->values_left > INT32_MAX)
        return MESSAGE_UNREADABLE;
    if (redis->values_left == 0) {
        redis->values_left = 1;
        redis->is_push = line[0] == '>';
    }
    if (strchr("*~>%|", line[0]) && count > 0)
        redis->values_left += strchr("%|", line[0]) ? 2 * count : count;
    /* Attributes come before a value, and do not replace it. */
    redis->values_left -= line[0] != '|';
    if (!redis->is_push && (is_string || strchr(":,(", line[0])))
        connection_add_rows(connection, 1);
    if (!redis->is_push && redis->values_left == 0)
        connection_close_call(connection);
    return (int64_t)size + (is_string ? count + LINE_END_SIZE : 0);
}

static int64_t read_value(struct connection *connection, void *state, enum peer peer,
                          const uint8_t *bytes, size_t size)
{
    const uint8_t *line_end = memchr(bytes, '\n', size);

    if (!line_end)
        return MESSAGE_INCOMPLETE;

    size_t line_size = (size_t)(line_end - bytes) + 1;

    return peer == FROM_CLIENT ? read_from_client(connection, state, bytes, line_size, size)
                               : read_from_server(connection, state, bytes, line_size);
}

static void release(void *state)
{
    struct redis *redis = state;

    buffer_release(&redis->command);
}

const struct protocol redis_protocol = {"Redis", sizeof(struct redis), read_value, release};
