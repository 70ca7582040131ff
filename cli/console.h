/* The process's side of a command: its two output streams, and its signals. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "command.h"

#include <stdarg.h>

void console_open(void);

/* The status to exit with, once standard output is flushed. After Ctrl-C it does not return: the
 * process dies of the signal, which is how a shell knows to stop its script. */
ExitStatus console_close(ExitStatus status);

TareMonitor console_monitor(void);

void print_result(const char *text);

/* "KIND: message" on standard error. */
void print_message(const char *kind, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void print_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
