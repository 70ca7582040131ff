/* The man page, in roff. */
#include "help.h"

static void print_escaped(const char *text) {
    printf("\\&"); /* so that a line may start with a dot or a quote */
    for (; *text; text++) {
        switch (*text) {
        case '-': printf("\\-"); break;
        case '\\': printf("\\e"); break;
        case '\'': printf("\\(aq"); break;
        case '\n': printf("\n\\&"); break;
        default: printf("%c", *text);
        }
    }
}

static void print_option(const Option *option) {
    printf("\n.TP\n\\fB");
    if (option->letter) printf("\\-%c, ", option->letter);
    printf("\\-\\-");
    print_escaped(option->name);
    printf("\\fR ");
    if (option->value) print_escaped(option->value);
    printf("\n");
    print_escaped(option->help);
    if (option->required) printf(" (required)");
}

static void print_command(const Command *command) {
    printf(".SS tare %s", command->name);
    for (size_t i = 0; i < MAX_OPERANDS && command->operands[i]; i++)
        printf(" %s", command->operands[i]);
    printf("\n");
    print_escaped(command->summary);
    printf(".\n");
    print_escaped(command->details ? command->details : "");
    const Option *option = NULL;
    for (size_t i = 0; (option = command_option(command, i)); i++)
        print_option(option);
    printf("\n.PP\n.EX\n");
    print_escaped(command->examples);
    printf("\n.EE\n");
}

void print_man_page(void) {
    printf(".TH TARE 1 \"\" \"tare %s\"\n.nh\n.ad l\n"
           ".SH NAME\ntare \\- quantize .tflite models, and explain what that cost\n"
           ".SH SYNOPSIS\n.B tare\n.I COMMAND\n[ARGUMENT...]\n"
           ".SH COMMANDS\n",
           tare_version());
    for (const Command *command = command_list(); command; command = command->next)
        print_command(command);
    printf(".SH EXIT STATUS\n.TP\n0\nSuccess.\n.TP\n1\nThe model fails what was asked of it.\n"
           ".TP\n2\nA bad call, or unreadable input.\n"
           ".SH ENVIRONMENT\n.TP\n.B TARE_BACKEND\nForces an instruction set, such as avx2 or "
           "portable.\n");
}
