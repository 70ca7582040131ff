/* Arrays of exactly their size, so that the sanitizers see a kernel that strays past a caller's. */
#include "unit.h"

#include <stdlib.h>

#include "tare/arrays.h"

enum { CHANNELS = 3 };

static void check_arrays(size_t run, size_t cycles) {
    const float scales[CHANNELS] = {0.5F, 0.25F, 3};
    const int32_t zero_points[CHANNELS] = {-100, 0, 7};
    TareArrayOptions options = {TARE_CODES_INT8, scales, zero_points, CHANNELS, run};
    size_t count = cycles * CHANNELS * run;
    float *reals = calloc(count, sizeof *reals), *restored = malloc(count * sizeof *restored);
    int8_t *codes = malloc(count);
    for (size_t i = 0; i < count; i++)
        reals[i] = (float)(i * 37 % 801) / 8 - 50;
    assert_int_equal(tare_array_quantize(reals, count, &options, codes), TARE_OK);
    assert_int_equal(tare_array_dequantize(codes, count, &options, restored), TARE_OK);
    for (size_t i = 0; i < count; i++) {
        size_t channel = i / run % CHANNELS;
        TareAffine affine = tare_affine_from(scales[channel], zero_points[channel], options.codes);
        assert_int_equal(codes[i], tare_affine_quantize(affine, reals[i], TARE_ROUND_AWAY));
        assert_true(restored[i] == tare_affine_dequantize(affine, codes[i]));
    }
    free(reals);
    free(restored);
    free(codes);
}

TEST(arrays_agree_with_single_values) {
    for (size_t run = 1; run < 200; run++)
        check_arrays(run, 1 + run % 4);
    check_arrays(1, 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(arrays_agree_with_single_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
