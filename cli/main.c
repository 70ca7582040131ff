#include "call.h"
#include "console.h"
#include "help.h"
#include "suggest.h"

#include <string.h>

static const Command *find_command(const char *name) {
    Suggestion nearest = suggestion_for(name + strspn(name, "-"));
    for (const Command *command = command_list(); command; command = command->next) {
        if (strcmp(command->name, name) == 0) return command;
        suggestion_consider(&nearest, command->name);
    }
    if (nearest.word)
        print_error("there is no command '%s'; did you mean %s?", name, nearest.word);
    else
        print_error("there is no command '%s'; 'tare --help' lists them", name);
    return NULL;
}

static ExitStatus run_command(int argc, const char **argv) {
    const Command *command = find_command(argv[0]);
    if (!command) return EXIT_BAD_CALL;
    Call call;
    call_parse(&call, command, argc, argv);
    ExitStatus status = EXIT_BAD_CALL;
    if (call.wants_help) {
        print_command_help(command);
        status = EXIT_PASSED;
    } else if (!call.failed) {
        status = command->run(&call);
    }
    call_free(&call);
    return status;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static ExitStatus dispatch(int argc, const char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_CALL;
    }
    if (strcmp(argv[1], "--version") == 0)
        printf("tare %s\n", tare_version());
    else if (strcmp(argv[1], "--man") == 0)
        print_man_page();
    else if (!asks_for_help(argv[1]))
        return run_command(argc - 1, argv + 1);
    else if (argc > 2 && !asks_for_help(argv[2]))
        return run_command(2, (const char *[]){argv[2], "--help", NULL});
    else
        print_overview(stdout);
    return EXIT_PASSED;
}

int main(int argc, char **argv) {
    console_open();
    return (int)console_close(dispatch(argc, (const char **)argv));
}
