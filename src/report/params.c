#include "report/params.h"

#include "base/numbers.h"
#include "report/table.h"

#include <math.h>

static const char *const type_names[] = {"int8", "uint8", "int16"};
static const char *const rounding_names[] = {"away", "even", "zero"};
static const char *const rounding_meanings[] = {"ties away from zero", "ties to even",
                                                "toward zero"};

static void write_scale(Text *out, const Working *working) {
    const TareParamsOptions *asked = &working->asked;
    TareAffine affine = working->affine;
    double low = MIN(asked->low, 0), high = MAX(asked->high, 0);
    double span = asked->symmetric ? MAX(-low, high) : high - low;
    int steps = affine.highest - (asked->symmetric ? affine.zero_point : affine.lowest);
    bool widened = !asked->symmetric && (low != asked->low || high != asked->high);
    text_add(out, "range        [%g, %g]", asked->low, asked->high);
    if (widened) text_add(out, ", widened to [%g, %g] to hold 0", low, high);

    text_add(out, "\nscale        S = ");
    if (fabs(span / steps - affine.scale) > 1e-6 * affine.scale) {
        text_add(out, "%g, the %s that tare uses\nzero point   Z = %d\n", affine.scale,
                 span < 1 ? "least" : "greatest", affine.zero_point);
    } else if (asked->symmetric) {
        text_add(out, "%g / %d = %g\nzero point   Z = %d\n", span, steps, affine.scale,
                 affine.zero_point);
    } else {
        text_add(out, "(%g + %g) / %d = %g\n", high, fabs(low), steps, affine.scale);
        text_add(out, "zero point   Z = round(%d + %g / S) = round(%.8g) = %d\n", affine.lowest,
                 fabs(low), affine.lowest - low / affine.scale, affine.zero_point);
    }
}

static void write_values(Text *out, const Working *working) {
    static const Column columns[] = {{"value", COLUMN_RIGHT}, {"value / S", COLUMN_RIGHT},
                                     {"code", COLUMN_RIGHT},  {"restored", COLUMN_RIGHT},
                                     {"error", COLUMN_RIGHT}, {"", COLUMN_LEFT}};
    text_add(out, "\n");
    Table table = table_begin(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < working->asked.value_count; i++) {
        table_cell(&table, "%g", working->asked.values[i]);
        table_cell(&table, "%g", working->asked.values[i] / working->affine.scale);
        table_cell(&table, "%d", working->codes[i]);
        table_cell(&table, "%g", working->restored[i]);
        table_cell(&table, "%.3g", working->errors[i]);
        table_cell(&table, "%s", working->clipped[i] ? "clipped" : "");
    }
    table_end(&table);
}

static void write_text(Text *out, const void *result) {
    const Working *working = result;
    const TareParamsOptions *asked = &working->asked;
    TareAffine affine = working->affine;
    text_add(out, "codes        %s%s, %d to %d; real = S * (code - Z)\n", type_names[asked->codes],
             asked->symmetric ? " symmetric" : "", affine.lowest, affine.highest);
    if (asked->source == TARE_PARAMS_GIVEN)
        text_add(out, "scale        S = %g\nzero point   Z = %d\n", affine.scale,
                 affine.zero_point);
    else
        write_scale(out, working);
    text_add(out, "covers       [%g, %g]\n", working->covered[0], working->covered[1]);
    text_add(out, "error there  at most %g, rounding %s\n",
             tare_affine_error_bound(affine, asked->rounding), rounding_meanings[asked->rounding]);
    if (asked->value_count) write_values(out, working);
}

static json_t *flag_json(const void *flag) {
    return json_boolean(*(const bool *)flag);
}

static json_t *build_json(const void *result) {
    const Working *working = result;
    const TareParamsOptions *asked = &working->asked;
    size_t count = asked->value_count;
    // clang-format off
    return json_pack("{ss sb ss so si so so so so so so so}",
        "type", type_names[asked->codes],
        "symmetric", asked->symmetric,
        "rounding", rounding_names[asked->rounding],
        "scale", json_of_real(working->affine.scale),
        "zero_point", working->affine.zero_point,
        "covered", json_of_floats(working->covered, 2),
        "error_bound", json_of_real(tare_affine_error_bound(working->affine, asked->rounding)),
        "values", json_of_floats(asked->values, count),
        "codes", json_of_integers(working->codes, count),
        "restored", json_of_floats(working->restored, count),
        "errors", json_of_floats(working->errors, count),
        "clipped", JSON_OF_LIST(working->clipped, count, flag_json));
    // clang-format on
}

const Renderers params_renderers = {.text = write_text, .json = build_json};
