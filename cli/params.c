#include "call.h"

#include "tare/params.h"

static const Option options[] = {
    {"range", "LO:HI", "The real range to cover (default: that of the values)"},
    {"values", "A,B,...", "Real numbers to quantize"},
    {"type", "int8|uint8|int16", "The type of the codes (default: int8)", .is_choice = true},
    {"symmetric", NULL, "Centre the codes on 0, as weights are"},
    {"rounding", "away|even|zero",
     "Ties away from zero (the default, as in TFLite Micro), ties to even, or toward zero",
     .is_choice = true},
    {"scale", "S", "Use this scale in place of a range"},
    {"zero-point", "Z", "The zero point that goes with --scale (default: 0)"},
    {0},
};

static ExitStatus run(Call *call) {
    TareParamsOptions asked = {
        .scale = (float)option_real(call, "scale"),
        .zero_point = (int32_t)option_integer(call, "zero-point", INT32_MIN, INT32_MAX),
        .codes = (TareCodes)option_choice(call, "type"),
        .symmetric = option_given(call, "symmetric"),
        .rounding = (TareRounding)option_choice(call, "rounding"),
    };
    const char *range = option_text(call, "range"), *values = option_text(call, "values");
    if (values) asked.values = parse_reals(call, "values", values, &asked.value_count);
    if (range) {
        asked.source = TARE_PARAMS_FROM_RANGE;
        parse_range(call, "range", range, &asked.low, &asked.high);
    }
    if (option_given(call, "scale")) {
        asked.source = TARE_PARAMS_GIVEN;
        if (range) call_fail(call, "give --range or --scale, not both");
    } else if (option_given(call, "zero-point")) {
        call_fail(call, "--zero-point needs --scale");
    } else if (!range && !values) {
        call_fail(call, "params needs --range, --values or --scale; see 'tare params --help'");
    }
    if (call->failed) return EXIT_BAD_CALL;
    TareReport *report = NULL;
    TareStatus status = tare_params(&asked, &report);
    return call_finish(call, status, report);
}

COMMAND(.name = "params", .rank = 70, .run = run, .options = {options, json_option},
        .summary = "Work out a scale and zero point, and what they do to some values",
        .examples = "tare params --range -1.8:2.4 --values 0,1\n"
                    "tare params --values 1.2,-0.5,3.4 --symmetric\n"
                    "tare params --scale 0.5 --zero-point -3 --values 1.25 --rounding even");
