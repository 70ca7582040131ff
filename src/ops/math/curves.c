#include "ops/math/curves.h"

#include <math.h>

static float value_at(const Curve *curve, float x) {
    return curve->outside && x <= 0 ? *curve->outside : curve->function(x);
}

static int32_t saturate(float code, TareAffine codes) {
    return (int32_t)fminf(fmaxf(code, (float)codes.lowest), (float)codes.highest);
}

CodeTable curve_as_table(const Curve *curve) {
    CodeTable table;
    TareAffine input = curve->input, output = curve->output;
    float per_unit = 1 / output.scale;
    for (int32_t code = input.lowest; code <= input.highest; code++) {
        float steps = roundf(value_at(curve, tare_affine_dequantize(input, code)) * per_unit);
        table.entries[(uint8_t)code] = (uint8_t)saturate(steps + (float)output.zero_point, output);
    }
    return table;
}

/* Each point is moved by half the error that interpolation would have in the middle of its span. */
void curve_as_points(const Curve *curve, int16_t points[CURVE_POINTS]) {
    TareAffine input = curve->input, output = curve->output;
    float first = tare_affine_dequantize(input, INT16_MIN);
    float last = tare_affine_dequantize(input, INT16_MAX);
    float span = (last - first) / (CURVE_POINTS - 1);
    float per_unit = 65536 / (tare_affine_dequantize(output, INT16_MAX) -
                              tare_affine_dequantize(output, INT16_MIN));
    float next = value_at(curve, first) * per_unit;
    for (int point = 0; point < CURVE_POINTS - 1; point++) {
        float own = roundf(next);
        float middle = value_at(curve, first + (float)point * span + span / 2) * per_unit;
        next = value_at(curve, first + (float)(point + 1) * span) * per_unit;
        float error = roundf((next + own) / 2) - roundf(middle);
        points[point] = (int16_t)saturate(isinf(own) ? own : own - roundf(error / 2), output);
    }
    points[CURVE_POINTS - 1] = (int16_t)saturate(roundf(value_at(curve, last) * per_unit), output);
}
