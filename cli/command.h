/* A command is one file: a table of options, a function, and a COMMAND that registers the two. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "tare/base.h"

typedef enum { EXIT_PASSED, EXIT_REFUSED, EXIT_BAD_CALL } ExitStatus;

enum { MAX_OPERANDS = 2, MAX_OPTION_TABLES = 5, MAX_OPTIONS = 64 };

typedef struct {
    const char *name;  /* without its dashes; NULL ends a table */
    const char *value; /* "FILE" and the like; NULL for a flag */
    const char *help;
    char letter;
    bool is_choice; /* `value` is "a|b|c", and any other word is refused */
    bool required;
    bool repeats; /* otherwise a second use is an error */
} Option;

/* --json and --threads, for the commands that list them. */
extern const Option json_option[], threads_option[];

typedef struct Call Call;

typedef struct Command {
    const char *name;
    int rank;                           /* its place in `tare --help` */
    const char *operands[MAX_OPERANDS]; /* their names; each is required */
    const char *summary;                /* one line */
    const char *details;                /* a paragraph for --help, or NULL */
    const char *examples;               /* a command on each line */
    const Option *options[MAX_OPTION_TABLES];
    ExitStatus (*run)(Call *call);
    struct Command *next;
} Command;

void command_register(Command *command);

/* The commands, linked in order of rank. */
const Command *command_list(void);

/* The options of all the command's tables in turn; NULL past the last. */
const Option *command_option(const Command *command, size_t index);

#define COMMAND(...)                                                                               \
    static Command this_command;                                                                   \
    __attribute__((constructor)) static void register_this_command(void) {                         \
        command_register(&this_command);                                                           \
    }                                                                                              \
    static Command this_command = {__VA_ARGS__}

#endif
