#include "console.h"

#include "tare/report.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE_SIZE = 4096, BAR_WIDTH = 30, USUAL_COLUMNS = 80 };

static const double SECONDS_BETWEEN_BARS = 0.1;

static volatile sig_atomic_t stop_signal;
static bool on_terminal, bar_shown;
static double last_bar_time;
static int write_failure; /* an errno */

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void note_signal(int number) {
    stop_signal = number;
}

/* The first signal lets the library tidy up; a second one kills. */
static void stop_gently_on(int number) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_IGN) return; /* as under nohup */
    action.sa_handler = note_signal;
    action.sa_flags = (int)SA_RESETHAND;
    sigaction(number, &action, NULL);
}

void console_open(void) {
    stop_gently_on(SIGINT);
    stop_gently_on(SIGTERM);
    stop_gently_on(SIGHUP);
    /* These become failed writes, which leave nothing half done. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    on_terminal = isatty(STDERR_FILENO);
    last_bar_time = seconds_now(); /* quick work shows no bar */
}

static void clear_bar(void) {
    if (bar_shown) (void)fputs("\r\033[K", stderr);
    bar_shown = false;
}

ExitStatus console_close(ExitStatus status) {
    clear_bar();
    if (fflush(stdout) != 0) write_failure = errno;
    if (stop_signal) (void)raise(stop_signal);
    if (!write_failure || write_failure == EPIPE) return status; /* the reader has had enough */
    print_error("cannot write to standard output: %s", strerror(write_failure));
    return EXIT_BAD_CALL;
}

static void draw_bar(const char *stage, size_t done, size_t total) {
    char bar[BAR_WIDTH + 1] = {0}, line[MESSAGE_SIZE];
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i * total < done * BAR_WIDTH ? '#' : '.';
    (void)snprintf(line, sizeof line, "%s [%s] %zu/%zu", stage, bar, done, total);
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int columns = window.ws_col ? window.ws_col : USUAL_COLUMNS;
    (void)fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
    bar_shown = true;
}

static bool show_progress(void *context, const char *stage, size_t done, size_t total) {
    (void)context;
    if (on_terminal && seconds_now() - last_bar_time >= SECONDS_BETWEEN_BARS) {
        draw_bar(stage, done, total);
        last_bar_time = seconds_now();
    }
    return !stop_signal;
}

static void show_warning(void *context, const char *message) {
    (void)context;
    print_warning("%s", message);
}

TareMonitor console_monitor(void) {
    return (TareMonitor){.progress = show_progress, .warning = show_warning};
}

void print_result(const char *text) {
    clear_bar();
    if (fputs(text, stdout) == EOF) write_failure = errno;
}

void print_message(const char *kind, const char *format, va_list arguments) {
    char raw[MESSAGE_SIZE], clean[4 * MESSAGE_SIZE];
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    clear_bar();
    (void)fprintf(stderr, "%s: %s\n", kind, tare_printable(raw, clean, sizeof clean));
}

void print_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("error", format, arguments);
    va_end(arguments);
}

void print_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message("warning", format, arguments);
    va_end(arguments);
}
