/* Puts each finding into words, with a command that mends it. */
#include "report/compare.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { GLOB_WIDTH = 60 };

typedef struct {
    const CompareReport *report;
    const char *const *data_words;
    size_t data_word_count;
} Adviser;

static void add_shell_word(Text *out, const char *word) {
    bool is_plain = *word;
    for (const char *c = word; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || strchr("_-./:=,+@", *c);
    text_add(out, is_plain ? " " : " '");
    for (size_t length; length = strcspn(word, "'"), word[length]; word += length + 1)
        text_add(out, "%.*s'\\''", (int)length, word);
    text_add(out, is_plain ? "%s" : "%s'", word);
}

/* A name may hold anything, so what a glob, a shell or a terminal might act on becomes a *. */
static void add_glob(Text *glob, const char *name, size_t width) {
    SCOPED_TEXT(safe);
    for (const char *c = name; *c; c++) {
        bool is_safe =
            isalnum((unsigned char)*c) || strchr("_./:; ", *c) || (*c == '-' && c > name);
        if (is_safe || !safe.size || text_string(&safe)[safe.size - 1] != '*')
            text_add(&safe, "%c", is_safe ? *c : '*');
    }
    text_add_name(glob, text_string(&safe), width);
    glob->failed |= safe.failed;
}

static size_t count_matches(const Comparison *comparison, const Text *glob) {
    size_t count = 0;
    for (size_t i = 0; i < comparison->layer_count; i++)
        count += !fnmatch(text_string(glob), comparison->layers[i].name, 0);
    return count;
}

static void add_keep(Text *out, const Comparison *comparison, const LayerError *layer,
                     const char *type) {
    SCOPED_TEXT(glob);
    add_glob(&glob, layer->name, GLOB_WIDTH);
    if (count_matches(comparison, &glob) != 1) {
        text_free(&glob);
        add_glob(&glob, layer->name, SIZE_MAX);
    }
    text_add(&glob, "=%s", type);
    text_add(out, " --keep");
    add_shell_word(out, text_string(&glob));
    out->failed |= glob.failed;
}

static void add_base_command(Text *out, const Adviser *adviser, bool keeps_types) {
    const CompareReport *report = adviser->report;
    text_add(out, "tare quantize");
    add_shell_word(out, report->original.path);
    if (!adviser->data_word_count) text_add(out, " --data SAMPLES");
    for (size_t i = 0; i < adviser->data_word_count; i++)
        add_shell_word(out, adviser->data_words[i]);

    SCOPED_TEXT(path);
    const char *old = report->quantized.path, *dot = strrchr(old, '.');
    size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - old) : strlen(old);
    text_add(&path, "%.*s_mended.tflite", (int)stem, old);
    text_add(out, " -o");
    add_shell_word(out, text_string(&path));
    out->failed |= path.failed;

    /* The application stays as it is. Unlike --io, these two leave float layers allowed. */
    TareType input = report->comparison.input_type, output = report->comparison.output_type;
    if (keeps_types && type_is_code(input))
        text_add(out, " --input-type %s", tare_type_name(input));
    if (keeps_types && type_is_code(output))
        text_add(out, " --output-type %s", tare_type_name(output));
}

static void explain(Text *out, const Finding *finding) {
    const LayerError *layer = finding->layer;
    switch (finding->cause) {
    case CAUSE_CLIPPING:
        text_add(out,
                 "Its values reach [%.3g, %.3g], but its codes hold only [%.3g, %.3g], so %s "
                 "of them are clipped.",
                 layer->data_low, layer->data_high, layer->low, layer->high,
                 percent_text(layer->saturated).text);
        break;
    case CAUSE_UNUSED_RANGE:
        text_add(out,
                 "Its codes span [%.3g, %.3g], %.3g times the [%.3g, %.3g] of the values that "
                 "the output depends on.",
                 layer->low, layer->high, finding->factor, layer->live_low, layer->live_high);
        if (finding->keeps_scale) text_add(out, " The operator must keep its input's range.");
        break;
    case CAUSE_OUTLIER:
        text_add(out,
                 "A few samples stretch its range to [%.3g, %.3g], %.3g times what a typical "
                 "one needs. The widest is %s.",
                 layer->live_low, layer->live_high, finding->factor, finding->sample);
        break;
    case CAUSE_UNEVEN_CHANNELS:
        text_add(out,
                 "Its %zu channels share the range [%.3g, %.3g], and those that the output "
                 "depends on fill only %s of it.",
                 layer->channels, layer->low, layer->high, percent_text(1 / finding->factor).text);
        break;
    case CAUSE_SHARED_SCALE:
        text_add(out,
                 "A concatenation gives unlike quantities the one range [%.3g, %.3g], %.3g "
                 "times what the narrower needs.",
                 layer->low, layer->high, finding->factor);
        break;
    case CAUSE_WEIGHT_ROUNDING:
        text_add(out,
                 "Its weights and bias cost more than its output's rounding. The weights have "
                 "%s dB.",
                 decibel_text(layer->weights.sqnr).text);
        if (layer->weights.share_scale)
            text_add(out, " All channels share one scale, which leaves the worst %s dB.",
                     decibel_text(layer->weights.worst_channel_sqnr).text);
        break;
    case CAUSE_ROUNDING:
        if (layer->levels && layer->operator_effect < layer->effect / 2)
            text_add(out, "Its range is %s, but steps of %.3g are too coarse for the output.",
                     finding->has_fixed_range ? "fixed by the runtimes" : "sound", layer->step);
        else
            text_add(out, "The error arises inside the operator, or in tensors just before it that "
                          "the float model lacks.");
        break;
    }
}

static const char *default_remedy(const Finding *finding) {
    switch (finding->cause) {
    case CAUSE_CLIPPING:
        return "Calibrate on samples like these, with the preprocessing that the application uses.";
    case CAUSE_UNUSED_RANGE:
        if (finding->keeps_scale)
            return "Quantize again; tare writes a global pool as MEAN, which has a range of its "
                   "own, and cuts a range to what its readers can see.";
        return "Calibrate again; tare cuts a range to what its readers can see, and skips wild "
               "samples.";
    case CAUSE_OUTLIER: return "Calibrate again; tare skips wild samples, and names them.";
    case CAUSE_UNEVEN_CHANNELS:
        return "Quantize again; tare levels the channels by rescaling the weights around them.";
    default:
        return "Quantize again; tare gives each channel's weights a scale, and corrects for their "
               "rounding.";
    }
}

static const char *prescribe(Text *command, const Adviser *adviser, const Finding *finding) {
    const Comparison *comparison = &adviser->report->comparison;
    const LayerError *layer = finding->layer;
    Cause cause = finding->cause;
    bool is_input = layer->is_input;
    bool needs_float_edge = cause == CAUSE_SHARED_SCALE
                                ? finding->joins_output
                                : is_input && cause == CAUSE_UNEVEN_CHANNELS;
    bool has_integer_edge =
        type_is_code(is_input ? comparison->input_type : comparison->output_type);
    bool splits = needs_float_edge && has_integer_edge && !is_input;
    add_base_command(command, adviser, splits || !needs_float_edge);
    if (splits) {
        text_add(command, " --split-outputs");
        return "Give each part an output of its own, or take the joined one as float.";
    }
    if (needs_float_edge && (has_integer_edge || !comparison->is_levelled))
        return is_input ? "Take the input as float; tare then levels its features first."
                        : "Quantize again; tare joins the parts after they are dequantized.";
    bool from_samples = cause == CAUSE_CLIPPING || cause == CAUSE_UNUSED_RANGE;
    bool by_default =
        cause != CAUSE_ROUNDING && cause != CAUSE_SHARED_SCALE && !comparison->is_levelled;
    if (from_samples || by_default) return default_remedy(finding);
    if (is_input) {
        text_add(command, " --scheme 16x8");
        return "Give the activations 16 bits.";
    }
    bool widens = cause != CAUSE_WEIGHT_ROUNDING && layer->type != TARE_INT16;
    add_keep(command, comparison, finding->joined ? finding->joined : layer,
             widens ? "int16" : "float32");
    return widens ? "Give this layer 16 bits." : "Leave this layer in float.";
}

bool advise(Arena *arena, const char *const *data_words, size_t data_word_count,
            CompareReport *report) {
    const Comparison *comparison = &report->comparison;
    Adviser adviser = {report, data_words, data_word_count};
    TRY(ALLOCATE(arena, report->advice, comparison->finding_count));
    for (size_t i = 0; i < comparison->finding_count; i++) {
        SCOPED_TEXT(explanation);
        SCOPED_TEXT(command);
        Advice *advice = &report->advice[i];
        advice->finding = &comparison->findings[i];
        explain(&explanation, advice->finding);
        advice->remedy = prescribe(&command, &adviser, advice->finding);
        TRY(!(explanation.failed || command.failed) || FAIL(TARE_NO_MEMORY, "out of memory"));
        TRY(advice->explanation = arena_format(arena, "%s", text_string(&explanation)));
        TRY(advice->command = arena_format(arena, "%s", text_string(&command)));
    }
    return true;
}
