#include "help.h"

#include <string.h>

enum { HELP_COLUMNS = 100, OPTION_COLUMNS = 32 };

/* Goes on from column `indent`. */
static void print_wrapped(const char *words, int indent) {
    for (int column = indent; *words; words += strspn(words, " ")) {
        int size = (int)strcspn(words, " ");
        if (column + 1 + size > HELP_COLUMNS) column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", size, words);
        words += size;
    }
    printf("\n");
}

static void print_option(const Option *option) {
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value) column += printf(" %s", option->value);
    if (column + 2 > OPTION_COLUMNS) column = printf("\n") - 1;
    printf("%*s", OPTION_COLUMNS - column, "");
    print_wrapped(option->help, OPTION_COLUMNS);
}

static void print_usage(const Command *command) {
    printf("Usage: tare %s", command->name);
    for (size_t i = 0; i < MAX_OPERANDS && command->operands[i]; i++)
        printf(" %s", command->operands[i]);
    const Option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++)
        if (option->required) printf(" --%s %s", option->name, option->value);
    printf(" [OPTION...]\n\n");
}

void print_command_help(const Command *command) {
    print_usage(command);
    printf("%s.\n", command->summary);
    if (command->details) print_wrapped(command->details, 0);
    printf("\nOptions:\n");
    const Option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++)
        print_option(option);
    printf("\nExamples:\n");
    for (const char *line = command->examples; *line; line += strspn(line, "\n")) {
        int size = (int)strcspn(line, "\n");
        printf("  %.*s\n", size, line);
        line += size;
    }
}

void print_overview(FILE *stream) {
    (void)fputs("Usage: tare COMMAND [ARGUMENT...]\n\n"
                "Turns a float .tflite model into an integer one, and explains what that cost.\n\n"
                "Commands:\n",
                stream);
    for (const Command *command = command_list(); command; command = command->next)
        (void)fprintf(stream, "  %-10s%s\n", command->name, command->summary);
    (void)fputs(
        "\nExamples:\n"
        "  tare quantize model.tflite --data samples/ -o model_int8.tflite\n"
        "  tare compare model.tflite model_int8.tflite --data held_out/\n\n"
        "'tare COMMAND --help' lists a command's options, and 'tare --version' the version.\n"
        "Exit status: 0 success, 1 the model fails what was asked, 2 a bad call or input.\n",
        stream);
}
