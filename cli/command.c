#include "command.h"

const Option json_option[] = {{"json", NULL, "Print the result as JSON"}, {0}};
const Option threads_option[] = {{"threads", "N", "Use N threads (default: one for each CPU)"},
                                 {0}};

static Command *commands;

void command_register(Command *command) {
    Command **link = &commands;
    while (*link && (*link)->rank < command->rank)
        link = &(*link)->next;
    command->next = *link;
    *link = command;
}

const Command *command_list(void) {
    return commands;
}

const Option *command_option(const Command *command, size_t index) {
    for (size_t table = 0; table < MAX_OPTION_TABLES && command->options[table]; table++)
        for (const Option *option = command->options[table]; option->name; option++)
            if (index-- == 0) return option;
    return NULL;
}
