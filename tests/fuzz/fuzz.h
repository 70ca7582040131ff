/* What libFuzzer calls, and what the targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/arena.h"
#include "base/numbers.h"
#include "tare/tare.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* libFuzzer's own, or replay.c's. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

typedef struct {
    uint64_t state;
} Dice;

size_t roll(Dice *dice, size_t sides);
#define ONE_OF(dice, array) ((array)[roll(dice, COUNT_OF(array))])

/* Rations the memory and picks a back end. What else a target varies, it takes from these dice,
 * which depend on the input alone. */
Dice begin_input(Bytes input);

_Noreturn void unmet(const char *expectation);

/* Running out of memory excuses anything. Gives `holds`. */
static inline bool expect(bool holds, const char *expectation) {
    if (!holds && last_error()->status != TARE_NO_MEMORY) unmet(expectation);
    return holds;
}

/* In every format that it has. */
void render_and_free(TareReport *report);

#endif
