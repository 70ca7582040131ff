/* A recipe's options by name: the one parser behind the command, C and Python. */
#include <string.h>

#include "base/numbers.h"
#include "base/pool.h"
#include "data/number.h"
#include "quantize/recipe.h"

#define IO_TYPES "float|int8|uint8|int16"
#define PASS_NAMES "rewrite|trim|ranges|saturate|equalize|centre|split-gates|refit|feedback|bias"

typedef bool Setter(TareRecipe *recipe, char *value);

/* The word's place among choices such as "a|b|c". */
static bool choose(const char *word, const char *choices, int *place) {
    const char *choice = choices;
    for (*place = 0; *choice; ++*place) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(word) && !memcmp(choice, word, length)) return true;
        choice += length + (choice[length] != '\0');
    }
    return FAIL(TARE_INVALID, "\"%s\" is not one of %s", word, choices);
}

static bool choose_second(const char *word, const char *choices, bool *is_second) {
    int place;
    TRY(choose(word, choices, &place));
    *is_second = place == 1;
    return true;
}

static bool choose_io_type(const char *word, TareType *type) {
    static const TareType types[] = {TARE_FLOAT32, TARE_INT8, TARE_UINT8, TARE_INT16};
    int place;
    TRY(choose(word, IO_TYPES, &place));
    *type = types[place];
    return true;
}

static bool parse_number(const char *text, double *number) {
    const char *end = text;
    REQUIRE(take_number(&end, number) && !*end && isfinite((float)*number),
            "\"%s\" is not a number", text);
    return true;
}

/* Ends the text at its last separator, since names may hold any character. */
static bool split(char *text, char separator, const char *form, char **rest) {
    *rest = strrchr(text, separator);
    REQUIRE(*rest && *rest != text, "\"%s\" does not have the form %s", text, form);
    *(*rest)++ = '\0';
    return true;
}

static bool set_scheme(TareRecipe *recipe, char *value) {
    int place;
    TRY(choose(value, "int8|16x8|dynamic|float16", &place));
    recipe->scheme = (Scheme)place;
    return true;
}

static bool set_target(TareRecipe *recipe, char *value) {
    int place;
    TRY(choose(value, TARE_TARGET_NAMES, &place));
    recipe->target = target_profile((TareTarget)place);
    return true;
}

static bool set_io(TareRecipe *recipe, char *value) {
    return choose_io_type(value, &recipe->io);
}

static bool set_input_type(TareRecipe *recipe, char *value) {
    return choose_io_type(value, &recipe->input_type);
}

static bool set_output_type(TareRecipe *recipe, char *value) {
    return choose_io_type(value, &recipe->output_type);
}

static bool set_effort(TareRecipe *recipe, char *value) {
    return choose_second(value, "default|fast", &recipe->is_fast);
}

static bool set_calibration(TareRecipe *recipe, char *value) {
    char *number = NULL;
    int place;
    if (strchr(value, ':')) TRY(split(value, ':', "percentile:P", &number));
    TRY(choose(value, "auto|minmax|ema|percentile|mse|entropy", &place));
    if (number) {
        double percentile;
        REQUIRE(place == CALIBRATION_PERCENTILE, "only percentile takes a number");
        TRY(parse_number(number, &percentile));
        REQUIRE(percentile > 50 && percentile <= 100, "the percentile must be above 50, up to 100");
        recipe->percentile = percentile;
    }
    recipe->calibration = (Calibration)place;
    return true;
}

static bool set_activations(TareRecipe *recipe, char *value) {
    return choose_second(value, "asymmetric|symmetric", &recipe->symmetric_activations);
}

static bool set_weights(TareRecipe *recipe, char *value) {
    return choose_second(value, "per-channel|per-tensor", &recipe->per_tensor_weights);
}

static bool set_min_sqnr(TareRecipe *recipe, char *value) {
    double decibels = -INFINITY;
    TRY(!strcmp(value, "none") || parse_number(value, &decibels));
    recipe->min_sqnr = decibels;
    return true;
}

static bool add_keep(TareRecipe *recipe, char *value) {
    static const TareType types[] = {TARE_INT16, TARE_FLOAT16, TARE_FLOAT32};
    char *type;
    int place;
    TRY(split(value, '=', "GLOB=TYPE", &type) && choose(type, "int16|float16|float32", &place));
    Keep *keeps = recipe->keeps;
    TRY(APPEND(&recipe->arena, keeps, recipe->keep_count, (Keep){value, types[place]}));
    recipe->keeps = keeps;
    return true;
}

static bool add_range(TareRecipe *recipe, char *value) {
    char *low_text, *high_text;
    double low, high;
    TRY(split(value, '=', "NAME=LO:HI", &low_text) && split(low_text, ':', "LO:HI", &high_text));
    TRY(parse_number(low_text, &low) && parse_number(high_text, &high));
    REQUIRE(low < high, "the range's low end, %g, must be below its high end, %g", low, high);
    PinnedRange *ranges = recipe->ranges, added = {value, {(float)low, (float)high}};
    TRY(APPEND(&recipe->arena, ranges, recipe->range_count, added));
    recipe->ranges = ranges;
    return true;
}

static bool add_state(TareRecipe *recipe, char *value) {
    char *output;
    TRY(split(value, '=', "IN=OUT", &output));
    StatePair *states = recipe->states;
    TRY(APPEND(&recipe->arena, states, recipe->state_count, (StatePair){value, output}));
    recipe->states = states;
    return true;
}

static bool drop_pass(TareRecipe *recipe, char *value) {
    int place;
    TRY(choose(value, PASS_NAMES, &place));
    recipe->dropped_passes |= 1U << place;
    return true;
}

static bool set_threads(TareRecipe *recipe, char *value) {
    double count;
    TRY(parse_number(value, &count));
    REQUIRE(count >= 0 && count <= MAX_THREADS && count == floor(count),
            "give a whole number up to %d", MAX_THREADS);
    recipe->threads = (int)count;
    return true;
}

static const struct {
    TareOption option;
    Setter *set;
    size_t switch_offset;
} options[] = {
    {{"scheme", "int8|16x8|dynamic|float16", "What is quantized, and to what (default: int8)",
      .is_choice = true},
     set_scheme},
    {{"target", TARE_TARGET_NAMES, "Where it will run, which sets what is legal (default: litert)",
      .is_choice = true},
     set_target},
    {{"io", IO_TYPES,
      "The type of inputs and outputs; an integer type means no float anywhere (default: float, or "
      "what the target needs)",
      .is_choice = true},
     set_io},
    {{"input-type", IO_TYPES, "The type of the inputs alone", .is_choice = true}, set_input_type},
    {{"output-type", IO_TYPES, "The type of the outputs alone", .is_choice = true},
     set_output_type},
    {{"effort", "default|fast", "Everything that lowers the error, or one pass of min and max",
      .is_choice = true},
     set_effort},
    {{"calibration", "METHOD",
      "How ranges are found: auto (the default), minmax, ema, percentile[:P], mse or entropy"},
     set_calibration},
    {{"activations", "asymmetric|symmetric", "Whether activations take a zero point",
      .is_choice = true},
     set_activations},
    {{"weights", "per-channel|per-tensor", "How many scales weights take", .is_choice = true},
     set_weights},
    {{"min-sqnr", "DB|none", "Promote operators, or else fail, below this figure (default: 10)"},
     set_min_sqnr},
    {{"keep", "GLOB=TYPE", "Run these operators in int16, float16 or float32", true}, add_keep},
    {{"range", "NAME=LO:HI", "Pin the range of an input, output or tensor", true}, add_range},
    {{"state", "IN=OUT", "This output is fed back as this input", true}, add_state},
    {{"split-outputs", NULL, "Give each part of a joined output a tensor of its own"},
     .switch_offset = offsetof(TareRecipe, splits_outputs)},
    {{"augment", NULL, "Calibrate on brightness and contrast variants of the images too"},
     .switch_offset = offsetof(TareRecipe, augments)},
    {{"keep-outliers", NULL, "Skip no sample whose values are finite"},
     .switch_offset = offsetof(TareRecipe, keeps_outliers)},
    {{"without", "STEP",
      "Leave out one step of default effort: rewrite, trim, ranges, saturate, equalize, centre, "
      "split-gates, refit, feedback or bias",
      true},
     drop_pass},
    {{"threads", "N", "How many threads to use (default: one for each CPU)"}, set_threads},
};

const TareOption *tare_recipe_option(size_t index) {
    return index < COUNT_OF(options) ? &options[index].option : NULL;
}

bool recipe_set(TareRecipe *recipe, const char *name, const char *value) {
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (strcmp(options[i].option.name, name) != 0) continue;
        if (!options[i].set) {
            REQUIRE(!value, "--%s takes no value", name);
            *(bool *)((char *)recipe + options[i].switch_offset) = true;
            return true;
        }
        REQUIRE(value, "--%s needs a value: %s", name, options[i].option.value);
        char *copy = arena_format(&recipe->arena, "%s", value);
        return (copy && options[i].set(recipe, copy)) || FAIL_IN("--%s", name);
    }
    return FAIL(TARE_INVALID, "quantize has no option \"%s\"", name);
}
