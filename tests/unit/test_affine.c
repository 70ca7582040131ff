/* Worked examples, and properties that hold for every range. */
#include "unit.h"

#include "base/noise.h"
#include "base/numbers.h"
#include "tare/affine.h"

#include <float.h>
#include <math.h>

enum { TRIALS = 20000 };

static void assert_affine(TareAffine affine, double scale, int32_t zero_point) {
    assert_true(fabs(affine.scale / scale - 1) < 5e-6);
    assert_int_equal(affine.zero_point, zero_point);
}

static int32_t quantize(TareAffine affine, float real) {
    return tare_affine_quantize(affine, real, TARE_ROUND_AWAY);
}

static TareAffine int8_range(float low, float high) {
    return tare_affine_asymmetric(low, high, TARE_CODES_INT8);
}

TEST(worked_ranges) {
    static const struct {
        float low, high;
        TareCodes codes;
        double scale;
        int32_t zero_point;
        float real;
        int32_t code;
    } rows[] = {
        {0, 6, TARE_CODES_INT8, 0.0235294, -128, 6, 127},
        {0, 6, TARE_CODES_UINT8, 0.0235294, 0, 6, 255},
        {0, 5, TARE_CODES_INT8, 0.0196078, -128, 5.4F, 127},
        {0, 5.6F, TARE_CODES_INT8, 0.0219608, -128, 5.4F, 118},
        {0, 100, TARE_CODES_INT8, 0.392157, -128, 0.5F, -127},
        {-2.5F, 3.5F, TARE_CODES_INT8, 0.0235294, -22, 0, -22},
        {-1.8F, 2.4F, TARE_CODES_INT8, 0.0164706, -19, 0, -19},
        {-1.8F, 2.4F, TARE_CODES_INT8, 0.0164706, -19, 1, 42},
        {2, 6, TARE_CODES_INT8, 0.0235294, -128, 0, -128},
        {-6, -2, TARE_CODES_INT8, 0.0235294, 127, -6, -128},
        {0, 6, TARE_CODES_INT16, 6.0 / 65535, -32768, 6, 32767},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        TareAffine affine = tare_affine_asymmetric(rows[i].low, rows[i].high, rows[i].codes);
        assert_affine(affine, rows[i].scale, rows[i].zero_point);
        assert_int_equal(quantize(affine, rows[i].real), rows[i].code);
    }
    assert_affine(tare_affine_symmetric(-1.5F, 1.5F, TARE_CODES_INT8), 0.0118110, 0);
    assert_affine(tare_affine_symmetric(-1, 3, TARE_CODES_INT16), 3.0 / 32767, 0);
    assert_float_equal(tare_affine_dequantize(int8_range(0, 100), -127), 0.392, 5e-4);
    assert_float_equal(tare_affine_error_bound(int8_range(0, 100), TARE_ROUND_AWAY), 0.196, 5e-4);
    assert_float_equal(tare_affine_dequantize(int8_range(-1.8F, 2.4F), 42), 1.0047, 5e-5);
}

TEST(worked_values) {
    static const float reals[] = {1.2F, -0.5F, 3.4F, -2.1F, 0, 5.6F};
    const struct {
        TareAffine affine;
        double scale;
        int32_t zero_point, codes[COUNT_OF(reals)];
    } rows[] = {
        {tare_affine_symmetric(-2.1F, 5.6F, TARE_CODES_INT8),
         0.0440945,
         0,
         {27, -11, 77, -48, 0, 127}},
        {tare_affine_asymmetric(-2.1F, 5.6F, TARE_CODES_UINT8),
         0.0301961,
         70,
         {110, 53, 183, 0, 70, 255}},
        {int8_range(-2.1F, 5.6F), 0.0301961, -58, {-18, -75, 55, -128, -58, 127}},
    };
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        assert_affine(rows[row].affine, rows[row].scale, rows[row].zero_point);
        for (size_t i = 0; i < COUNT_OF(reals); i++)
            assert_int_equal(quantize(rows[row].affine, reals[i]), rows[row].codes[i]);
    }
}

/* The zero point is odd, so adding it before rounding would give other codes. */
TEST(ties) {
    static const float steps[] = {-2.5F, -0.5F, 0.5F, 1.5F, 2.5F, 2.7F};
    static const int32_t rounded[][COUNT_OF(steps)] = {[TARE_ROUND_AWAY] = {-3, -1, 1, 2, 3, 3},
                                                       [TARE_ROUND_EVEN] = {-2, 0, 0, 2, 2, 3},
                                                       [TARE_ROUND_ZERO] = {-2, 0, 0, 1, 2, 2}};
    TareAffine affine = tare_affine_from(0.25F, 7, TARE_CODES_INT8);
    for (TareRounding rounding = TARE_ROUND_AWAY; rounding <= TARE_ROUND_ZERO; rounding++)
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            assert_int_equal(tare_affine_quantize(affine, steps[i] / 4, rounding),
                             rounded[rounding][i] + 7);
    assert_int_equal(quantize(affine, nextafterf(0.125F, 0)), 7);
}

/* As TensorFlow 2.19's converter writes them. */
TEST(the_converters_corner_cases) {
    assert_affine(int8_range(-1, 1), 2.0 / 255, -1);
    assert_affine(int8_range(-6, 6), 12.0 / 255, -1);
    assert_affine(int8_range(-3.3F, 3.3F), 6.6 / 255, 0);
    assert_affine(int8_range(0, 0), 7.843137e-9, 0);
    assert_affine(tare_affine_symmetric(0, 0, TARE_CODES_INT8), 3.937008e-9, 0);
}

static void assert_sound(TareAffine affine) {
    assert_true(isnormal(affine.scale) && affine.scale > 0);
    assert_true(affine.zero_point >= affine.lowest && affine.zero_point <= affine.highest);
    assert_true(tare_affine_dequantize(affine, quantize(affine, 0)) == 0);
    assert_true(isfinite(tare_affine_dequantize(affine, affine.lowest)));
    assert_true(isfinite(tare_affine_dequantize(affine, affine.highest)));
    assert_int_equal(quantize(affine, NAN), affine.zero_point);
    assert_int_equal(quantize(affine, INFINITY), affine.highest);
    assert_int_equal(quantize(affine, -INFINITY), affine.lowest);
}

TEST(every_range_gives_sound_parameters) {
    static const float ends[] = {0,       -0.0F,    1,        -1,        FLT_TRUE_MIN, -FLT_MIN,
                                 FLT_MAX, -FLT_MAX, INFINITY, -INFINITY, NAN,          1e-6F};
    for (TareCodes codes = TARE_CODES_INT8; codes <= TARE_CODES_INT16; codes++) {
        for (size_t i = 0; i < COUNT_OF(ends) * COUNT_OF(ends); i++) {
            float low = ends[i / COUNT_OF(ends)], high = ends[i % COUNT_OF(ends)];
            assert_sound(tare_affine_asymmetric(low, high, codes));
            assert_sound(tare_affine_symmetric(low, high, codes));
        }
    }
}

static double uniform(uint64_t *position) {
    return (double)(noise_bits((*position)++) >> 11) * 0x1p-53;
}

TEST(error_inside_the_range_is_bounded) {
    uint64_t position = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double size = exp2(120 * uniform(&position) - 60);
        float low = (float)(size * (uniform(&position) - 0.7));
        float high = low + (float)(size * uniform(&position));
        float real = (float)(low + ((double)high - low) * uniform(&position));
        TareCodes codes = trial % 3;
        TareRounding rounding = trial / 3 % 3;
        TareAffine affine = trial % 2 ? tare_affine_symmetric(low, high, codes)
                                      : tare_affine_asymmetric(low, high, codes);
        assert_sound(affine);
        int32_t code = tare_affine_quantize(affine, real, rounding);
        float restored = tare_affine_dequantize(affine, code);
        double float32_slack = 4 * FLT_EPSILON * fabsf(real);
        assert_true(fabsf(restored - real) <=
                    tare_affine_error_bound(affine, rounding) + float32_slack);
        assert_int_equal(quantize(affine, restored), code);
    }
}

TEST(biases_saturate) {
    assert_int_equal(tare_bias_quantize(-1.25F, 0.5, 32), -3);
    assert_int_equal(tare_bias_quantize(1, 0x1p-40, 32), INT32_MAX);
    assert_int_equal(tare_bias_quantize(-1, 0x1p-40, 32), INT32_MIN);
    assert_int_equal(tare_bias_quantize(1, 0x1p-40, 64), INT64_C(1) << 40);
    assert_int_equal(tare_bias_quantize(1, 0, 64), INT64_MAX);
    assert_int_equal(tare_bias_quantize(-1, 0x1p-70, 64), INT64_MIN);
    assert_int_equal(tare_bias_quantize(NAN, 1, 32), 0);
}

static void assert_multiplier(double real, int32_t mantissa, int32_t exponent) {
    assert_int_equal(tare_multiplier(real).mantissa, mantissa);
    assert_int_equal(tare_multiplier(real).exponent, exponent);
}

TEST(multipliers_split_as_frexp_does) {
    assert_multiplier(0, 0, 0);
    assert_multiplier(NAN, 0, 0);
    assert_multiplier(0x1p-32, 1 << 30, -31);
    assert_multiplier(0x1p-33, 0, 0);
    assert_multiplier(1 - 0x1p-40, 1 << 30, 1);
    uint64_t position = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double real = exp2(60 * uniform(&position) - 31) * (trial % 2 ? 1 : -1);
        int exponent = 0;
        double fraction = frexp(real, &exponent);
        assert_multiplier(real, (int32_t)round(ldexp(fraction, 31)), exponent);
    }
}

/* The definitions, on values small enough for doubles to be exact. */
TEST(multiplying_rounds_as_defined) {
    uint64_t position = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double power = 24 * uniform(&position) - 18;
        TareMultiplier by = tare_multiplier(exp2(trial % 2 ? power : floor(power)));
        int32_t value = (int32_t)((uniform(&position) - 0.5) * (2 << trial % 20));
        double product = ldexp((double)value * by.mantissa, -31);
        double high = floor(ldexp(product, MAX(by.exponent, 0)) + 0.5);
        assert_int_equal(tare_multiply(value, by),
                         (int32_t)round(ldexp(high, MIN(by.exponent, 0))));
        assert_int_equal(tare_multiply_single(value, by),
                         (int32_t)floor(ldexp(product, by.exponent) + 0.5));
        double reduced = MIN(floor(by.mantissa / 65536.0 + 0.5), INT16_MAX);
        assert_int_equal(tare_multiply_wide(value, by),
                         (int32_t)floor(ldexp(value * reduced, by.exponent - 15) + 0.5));
    }
    assert_int_equal(tare_multiply(1, tare_multiplier(0.25)), 1);
    assert_int_equal(tare_multiply_single(1, tare_multiplier(0.25)), 0);
    assert_int_equal(tare_multiply_wide(INT64_C(3) << 40, tare_multiplier(0x1p-20)), 3 << 20);
}

TEST(extreme_multiplications) {
    assert_int_equal(tare_multiply(INT32_MIN, (TareMultiplier){INT32_MIN, 0}), INT32_MAX);
    assert_int_equal(tare_multiply(INT32_MIN, (TareMultiplier){1 << 30, INT32_MIN}), -1);
    assert_int_equal(tare_multiply(INT32_MAX, (TareMultiplier){INT32_MAX, 0}), INT32_MAX - 1);
    assert_int_equal(tare_multiply(0, tare_multiplier(INFINITY)), 0);
    assert_int_equal(tare_multiply_single(1, tare_multiplier(1e30)), 1 << 30);
    assert_int_equal(tare_multiply_wide(INT64_MIN, (TareMultiplier){0, INT32_MAX}), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(worked_ranges),
        cmocka_unit_test(worked_values),
        cmocka_unit_test(ties),
        cmocka_unit_test(the_converters_corner_cases),
        cmocka_unit_test(every_range_gives_sound_parameters),
        cmocka_unit_test(error_inside_the_range_is_bounded),
        cmocka_unit_test(biases_saturate),
        cmocka_unit_test(multipliers_split_as_frexp_does),
        cmocka_unit_test(multiplying_rounds_as_defined),
        cmocka_unit_test(extreme_multiplications),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
