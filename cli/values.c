/* Reads options' values as choices, numbers and ranges. */
#include "call.h"

#include "suggest.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t option_index(const Call *call, const char *name) {
    size_t index = 0;
    const Option *option = NULL;
    while ((option = command_option(call->command, index)) && strcmp(option->name, name) != 0)
        index++;
    return index;
}

const char *const *option_texts(const Call *call, const char *name, size_t *count) {
    size_t index = option_index(call, name); /* past the last, nothing is ever given */
    *count = call->given[index].count;
    return call->given[index].texts;
}

const char *option_text(const Call *call, const char *name) {
    size_t count = 0;
    const char *const *texts = option_texts(call, name, &count);
    return count ? texts[0] : NULL;
}

bool option_given(const Call *call, const char *name) {
    return option_text(call, name) != NULL;
}

int option_choice(Call *call, const char *name) {
    const char *text = option_text(call, name);
    if (!text) return 0;
    const Option *option = command_option(call->command, option_index(call, name));
    return parse_choice(call, name, text, option->value);
}

double option_real(Call *call, const char *name) {
    const char *text = option_text(call, name);
    return text ? parse_real(call, name, text) : 0;
}

long option_integer(Call *call, const char *name, long least, long most) {
    const char *text = option_text(call, name);
    if (!text) return 0;
    char *end = NULL;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (end == text || *end)
        call_fail(call, "--%s takes a whole number, not '%s'", name, text);
    else if (value < least)
        call_fail(call, "--%s must be at least %ld, not %s", name, least, text);
    else if (value > most || errno == ERANGE)
        call_fail(call, "--%s must be at most %ld, not %s", name, most, text);
    return call->failed ? 0 : value;
}

int parse_choice(Call *call, const char *name, const char *text, const char *choices) {
    Suggestion nearest = suggestion_for(text);
    char *rest = call_copy(call, choices, strlen(choices));
    for (int place = 0; rest; place++) {
        const char *choice = strsep(&rest, "|");
        if (strcmp(choice, text) == 0) return place;
        suggestion_consider(&nearest, choice);
    }
    if (nearest.word)
        call_fail(call, "--%s takes %s, not '%s'; did you mean %s?", name, choices, text,
                  nearest.word);
    call_fail(call, "--%s takes %s, not '%s'", name, choices, text);
    return 0;
}

double parse_real(Call *call, const char *name, const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end != text && end[strspn(end, " ")] == '\0' && fabs(value) <= FLT_MAX) return value;
    call_fail(call, "--%s: '%s' is not a finite float32 number", name, text);
    return 0;
}

void parse_range(Call *call, const char *name, const char *text, float *low, float *high) {
    char *rest = call_copy(call, text, strlen(text));
    const char *first = strsep(&rest, ":");
    if (!rest) call_fail(call, "--%s takes a range as LO:HI, such as -1:1, not '%s'", name, text);
    *low = (float)parse_real(call, name, first);
    *high = rest ? (float)parse_real(call, name, rest) : 0;
}

const float *parse_reals(Call *call, const char *name, const char *text, size_t *count) {
    float *values = call_allocate(call, strlen(text) + 1, sizeof *values);
    char *rest = call_copy(call, text, strlen(text));
    for (*count = 0; rest; ++*count)
        values[*count] = (float)parse_real(call, name, strsep(&rest, ","));
    return values;
}
