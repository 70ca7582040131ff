#include "sample_options.h"

const Option sample_options[] = {
    {"data", "PATH", "The samples: a .npy or .npz file, or a folder of them"},
    {"normalize", "HOW",
     "What pixels of 0 to 255 become: a range such as -1:1, imagenet, MEANS/DEVIATIONS, or model "
     "for what its metadata states"},
    {"layout", "model|channels-first|channels-last", "The order of the arrays' axes",
     .is_choice = true},
    {"array", "NAME", "Which of several arrays a model's only input takes"},
    {"labels", "FILE", "Class numbers, one for each sample"},
    {"label-name", "NAME", "The array or column that holds the labels"},
    {0},
};

TareStatus call_samples(Call *call, TareSamples **samples) {
    *samples = NULL;
    const char *path = option_text(call, "data");
    for (const Option *option = sample_options; !path && option->name; option++)
        if (option_given(call, option->name)) call_fail(call, "--%s needs --data", option->name);
    TareSampleOptions options = {
        .normalize = option_text(call, "normalize"),
        .layout = (TareLayout)option_choice(call, "layout"),
        .array = option_text(call, "array"),
        .labels = option_text(call, "labels"),
        .label_name = option_text(call, "label-name"),
    };
    return path && !call->failed ? tare_samples_from_path(path, &options, samples) : TARE_OK;
}
