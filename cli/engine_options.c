#include "engine_options.h"

const Option engine_options[] = {
    {"signature", "KEY", "Run this signature (default: the main graph)"},
    {"single-rounding", NULL, "Round as runtimes built with TFLITE_SINGLE_ROUNDING do"},
    {0},
};

TareEngineOptions read_engine_options(Call *call) {
    return (TareEngineOptions){.signature = option_text(call, "signature"),
                               .single_rounding = option_given(call, "single-rounding"),
                               .threads = call->threads};
}
