/* Matches a command line to a command's options and operands. */
#include "call.h"

#include "console.h"
#include "suggest.h"

#include <limits.h>
#include <popt.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_CODE = MAX_OPTIONS + 1 };

typedef struct Owned {
    struct Owned *next;
    max_align_t content[];
} Owned;

void *call_allocate(Call *call, size_t count, size_t size) {
    Owned *owned = calloc(1, sizeof *owned + count * size);
    if (!owned) {
        print_error("out of memory");
        exit(EXIT_BAD_CALL);
    }
    owned->next = call->owned;
    call->owned = owned;
    return owned->content;
}

char *call_copy(Call *call, const char *text, size_t size) {
    return memcpy(call_allocate(call, size + 1, 1), text, size);
}

void call_free(Call *call) {
    while (call->owned) {
        Owned *next = call->owned->next;
        free(call->owned);
        call->owned = next;
    }
}

void call_fail(Call *call, const char *format, ...) {
    if (call->failed) return;
    call->failed = true;
    va_list arguments;
    va_start(arguments, format);
    print_message("error", format, arguments);
    va_end(arguments);
}

static void record_option(Call *call, size_t index, const char *text, size_t most_uses) {
    const Option *option = command_option(call->command, index);
    if (call->given[index].count == 0)
        call->given[index].texts = call_allocate(call, most_uses, sizeof text);
    else if (!option->value)
        return;
    else if (!option->repeats)
        call_fail(call, "--%s is given twice, but takes one value", option->name);
    call->given[index].texts[call->given[index].count++] = call_copy(call, text, strlen(text));
    if (option->value && (!*text || strncmp(text, "--", 2) == 0))
        call_fail(call, "--%s needs a value: %s", option->name, option->value);
    if (option->is_choice) parse_choice(call, option->name, text, option->value);
}

static void refuse_option(Call *call, const char *word, int problem) {
    const char *command = call->command->name;
    if (problem != POPT_ERROR_BADOPT) {
        call_fail(call, "%s: %s; see 'tare %s --help'", word, poptStrerror(problem), command);
        return;
    }
    const char *name = word + strspn(word, "-");
    Suggestion nearest = suggestion_for(call_copy(call, name, strcspn(name, "=")));
    suggestion_consider(&nearest, "help");
    const Option *option = NULL;
    for (size_t i = 0; (option = command_option(call->command, i)); i++)
        suggestion_consider(&nearest, option->name);
    if (nearest.word)
        call_fail(call, "%s has no option %s; did you mean --%s?", command, word, nearest.word);
    call_fail(call, "%s has no option %s; see 'tare %s --help'", command, word, command);
}

static void record_operands(Call *call, poptContext parser) {
    const Command *command = call->command;
    for (size_t i = 0; i < MAX_OPERANDS && command->operands[i]; i++) {
        const char *operand = poptGetArg(parser);
        if (operand)
            call->operands[i] = call_copy(call, operand, strlen(operand));
        else
            call_fail(call, "%s needs %s; see 'tare %s --help'", command->name,
                      command->operands[i], command->name);
    }
    if (poptPeekArg(parser))
        call_fail(call, "'%s' is one argument too many; see 'tare %s --help'", poptPeekArg(parser),
                  command->name);
}

static void check_options(Call *call) {
    const Option *option = NULL;
    for (size_t i = 0; (option = command_option(call->command, i)); i++)
        if (option->required && call->given[i].count == 0)
            call_fail(call, "%s needs --%s %s; see 'tare %s --help'", call->command->name,
                      option->name, option->value, call->command->name);
    call->threads = (int)option_integer(call, "threads", 1, INT_MAX);
}

void call_parse(Call *call, const Command *command, int argc, const char **argv) {
    *call = (Call){.command = command, .monitor = console_monitor()};
    struct poptOption table[MAX_OPTIONS + 2] = {{"help", 'h', POPT_ARG_NONE, NULL, HELP_CODE}};
    const Option *option = NULL;
    for (int i = 0; (option = command_option(command, (size_t)i)); i++)
        table[i + 1] =
            (struct poptOption){option->name, option->letter,
                                option->value ? POPT_ARG_STRING : POPT_ARG_NONE, NULL, i + 1};

    poptContext parser = poptGetContext("tare", argc, argv, table, POPT_CONTEXT_NO_EXEC);
    int code = 0;
    while ((code = poptGetNextOpt(parser)) > 0 && code != HELP_CODE) {
        char *text = poptGetOptArg(parser);
        record_option(call, (size_t)code - 1, text ? text : "", (size_t)argc);
        free(text);
    }
    call->wants_help = code == HELP_CODE;
    if (code < -1) refuse_option(call, poptBadOption(parser, POPT_BADOPTION_NOALIAS), code);
    if (!call->wants_help) {
        record_operands(call, parser);
        check_options(call);
    }
    poptFreeContext(parser);
}

ExitStatus call_finish(const Call *call, TareStatus status, TareReport *report) {
    TareFormat format = option_given(call, "json") ? TARE_FORMAT_JSON : TARE_FORMAT_TEXT;
    const char *text = "";
    if (status == TARE_OK && report) status = tare_report_render(report, format, &text);
    bool refused =
        status == TARE_REFUSED || (status == TARE_OK && report && !tare_report_passed(report));
    if (status == TARE_OK)
        print_result(text);
    else
        print_error("%s", tare_error_message());
    tare_report_free(report);
    if (refused) return EXIT_REFUSED;
    return status == TARE_OK ? EXIT_PASSED : EXIT_BAD_CALL;
}
