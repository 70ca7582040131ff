#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

Error *last_error(void) {
    static _Thread_local Error error;
    return &error;
}

static void format_message(char *message, const char *format, va_list arguments) {
    if (vsnprintf(message, MESSAGE_SIZE, format, arguments) >= MESSAGE_SIZE)
        memcpy(message + MESSAGE_SIZE - sizeof "...", "...", sizeof "...");
}

void set_error(TareStatus status, const char *format, ...) {
    Error error = {.status = status}; /* a copy, because an argument may be the last message */
    va_list arguments;
    va_start(arguments, format);
    format_message(error.message, format, arguments);
    va_end(arguments);
    *last_error() = error;
}

void prefix_error(const char *format, ...) {
    char prefix[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_message(prefix, format, arguments);
    va_end(arguments);
    /* The cause comes last, so a long chain of places loses its middle. */
    const char *rest = last_error()->message, *gap = "";
    size_t room = MESSAGE_SIZE - sizeof ": ..." - MIN(strlen(prefix), (size_t)MESSAGE_SIZE / 2);
    if (strlen(rest) > room) rest += strlen(rest) - room, gap = "...";
    set_error(last_error()->status, "%.*s: %s%s", MESSAGE_SIZE / 2, prefix, gap, rest);
}

const char *tare_error_message(void) {
    return last_error()->message;
}
