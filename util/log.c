#include "util/log.h"

#include "util/buffer.h"

static void (*current_handler)(enum log_level level, const char *message);

void log_set_handler(void (*handler)(enum log_level level, const char *message))
{
    current_handler = handler;
}

void log_message(enum log_level level, const char *format, ...)
{
    AUTO_BUFFER message = {0};
    va_list arguments;

    if (!current_handler)
        return;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    current_handler(level, buffer_text(&message));
}
