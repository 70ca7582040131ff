/* fuzz_NAME COUNT FILE... tries each file, and then COUNT mutations of it, without libFuzzer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "fuzz.h"
#include "ration.h"

enum { SPARE_BYTES = 4096, MUTATIONS_IN_A_ROW = 3, ONE_CUT_IN = 16 };

static Dice dice;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
    (void)capacity;
    if (!size) return 0;
    data[roll(&dice, size)] = (uint8_t)roll(&dice, UINT8_MAX + 1);
    return roll(&dice, ONE_CUT_IN) ? size : roll(&dice, size);
}

/* For targets without a mutator of their own. */
__attribute__((weak)) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                                     unsigned seed) {
    (void)seed;
    return LLVMFuzzerMutate(data, size, capacity);
}

static bool replay(const char *path, long count) {
    SCOPED_ARENA(arena);
    Bytes file;
    uint8_t *data;
    TRY(file_read(&arena, path, &file) && ALLOCATE(&arena, data, file.size + SPARE_BYTES));
    size_t size = 0;
    for (long i = 0; i <= count; i++) {
        SCOPED_ARENA(scratch);
        if (i % MUTATIONS_IN_A_ROW == 0) memcpy(data, file.data, size = file.size);
        if (i > 0)
            size = LLVMFuzzerCustomMutator(data, size, file.size + SPARE_BYTES,
                                           (unsigned)roll(&dice, INT32_MAX));
        const uint8_t *exact = arena_copy(&scratch, data, size, 1);
        TRY(exact);
        LLVMFuzzerTestOneInput(exact, size);
        ration_begin(0);
    }
    return true;
}

int main(int count, char **arguments) {
    for (int i = 2; i < count; i++) {
        (void)fprintf(stderr, "%s\n", arguments[i]);
        if (!replay(arguments[i], strtol(arguments[1], NULL, 10))) unmet("a readable file");
    }
    return 0;
}
