#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "ration.h"

enum { ONE_STARVED_IN = 8, LATEST_FAILURE_BITS = 13 };

size_t roll(Dice *dice, size_t sides) {
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (dice->state >> 33) % sides;
}

Dice begin_input(Bytes input) {
    Dice dice = {0};
    for (size_t i = 0; i < input.size; i++)
        dice.state = dice.state * 1099511628211U + input.data[i];
    setenv("TARE_BACKEND", roll(&dice, 4) ? "" : "portable", 1);
    bool starves = roll(&dice, ONE_STARVED_IN) == 0;
    ration_begin(starves ? 1 + roll(&dice, (size_t)1 << roll(&dice, LATEST_FAILURE_BITS)) : 0);
    *last_error() = (Error){0};
    return dice;
}

void unmet(const char *expectation) {
    (void)fprintf(stderr, "expected %s; the last error is: %s\n", expectation,
                  tare_error_message());
    abort();
}

void render_and_free(TareReport *report) {
    const char *text;
    for (TareFormat format = TARE_FORMAT_TEXT; format <= TARE_FORMAT_HTML; format++) {
        TareStatus status = tare_report_render(report, format, &text);
        expect(status == TARE_OK || (status == TARE_UNSUPPORTED && format > TARE_FORMAT_JSON),
               "a rendered report");
    }
    tare_report_free(report);
}
