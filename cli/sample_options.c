#include "sample_options.h"

const Option sample_options[] = {
    {"data", "PATH",
     "The samples: a .npy, .npz, JPEG, PNG, CSV, TSV or .bin file, or a folder of them"},
    {"normalize", "HOW",
     "What pixels of 0 to 255 become: a range such as -1:1, imagenet, MEANS/DEVIATIONS, or model "
     "for what its metadata states"},
    {"resize", "bilinear|bicubic|lanczos|box|nearest|tensorflow",
     "How images are resized: as by Pillow's filter of that name (default: bilinear), or as by "
     "tf.image.resize",
     .is_choice = true},
    {"crop", "SHARE",
     "Keep this share of an image's centre, such as 0.875 or 1, and do not stretch it"},
    {"colors", "rgb|bgr",
     "The order in which the model takes the colours of image files (default: rgb)",
     .is_choice = true},
    {"layout", "model|channels-first|channels-last", "The order of the arrays' axes",
     .is_choice = true},
    {"array", "NAME", "Which of several arrays a model's only input takes"},
    {"labels", "FILE", "Class numbers, in a .npy, CSV or text file"},
    {"label-name", "NAME", "The array or column that holds the labels"},
    {"bin-type", "TYPE", "The type of the values in .bin files, such as float32 or uint8"},
    {"decimal", "auto|point|comma", "The decimal mark of CSV files", .is_choice = true},
    {0},
};

TareStatus call_samples(Call *call, TareSamples **samples) {
    *samples = NULL;
    const char *path = option_text(call, "data");
    for (const Option *option = sample_options; !path && option->name; option++)
        if (option_given(call, option->name)) call_fail(call, "--%s needs --data", option->name);
    TareSampleOptions options = {
        .normalize = option_text(call, "normalize"),
        .resize = (TareResize)option_choice(call, "resize"),
        .crop = (float)option_real(call, "crop"),
        .colors = (TareColors)option_choice(call, "colors"),
        .bin_type = option_text(call, "bin-type"),
        .decimal = (TareDecimal)option_choice(call, "decimal"),
        .layout = (TareLayout)option_choice(call, "layout"),
        .array = option_text(call, "array"),
        .labels = option_text(call, "labels"),
        .label_name = option_text(call, "label-name"),
    };
    return path && !call->failed ? tare_samples_from_path(path, &options, samples) : TARE_OK;
}
