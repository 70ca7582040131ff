/* Help, written from the commands' own tables. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "command.h"

#include <stdio.h>

void print_overview(FILE *stream);
void print_command_help(const Command *command);
void print_man_page(void);

#endif
