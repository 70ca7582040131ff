/* A parsed command line. A bad value is reported once and sticks, so that a command reads all its
 * options and then tests `failed` once. Everything returned lives as long as the call. */
#ifndef CLI_CALL_H
#define CLI_CALL_H

#include "command.h"
#include "tare/report.h"

struct Call {
    const Command *command;
    const char *operands[MAX_OPERANDS];
    int threads;         /* from --threads; 0 when it is not given */
    TareMonitor monitor; /* prints warnings and progress, and stops at Ctrl-C */
    bool wants_help, failed;
    struct {
        const char **texts;
        size_t count;
    } given[MAX_OPTIONS];
    struct Owned *owned;
};

/* `argv` starts at the command's name. The call is to be freed even if it failed. */
void call_parse(Call *call, const Command *command, int argc, const char **argv);
void call_free(Call *call);

/* Prints an `error:` line, unless the call has already failed. */
void call_fail(Call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed memory. Exits if there is none. */
void *call_allocate(Call *call, size_t count, size_t size);
char *call_copy(Call *call, const char *text, size_t size);

/* Prints the report, as JSON under --json, and frees it; or, if the status is a failure, prints the
 * library's message. A NULL report prints nothing. */
ExitStatus call_finish(const Call *call, TareStatus status, TareReport *report);

bool option_given(const Call *call, const char *name);

/* NULL when the option is not given. */
const char *option_text(const Call *call, const char *name);

/* Every use of an option that repeats, in order. */
const char *const *option_texts(const Call *call, const char *name, size_t *count);

/* The word's place among the option's choices. These three are 0 when the option is not given. */
int option_choice(Call *call, const char *name);
double option_real(Call *call, const char *name);
long option_integer(Call *call, const char *name, long least, long most);

/* The same for a part of an option's value; `name` is for the message. Reals are finite. */
int parse_choice(Call *call, const char *name, const char *text, const char *choices);
double parse_real(Call *call, const char *name, const char *text);
void parse_range(Call *call, const char *name, const char *text, float *low, float *high);
const float *parse_reals(Call *call, const char *name, const char *text, size_t *count);

#endif
