/* Puts each finding into words, with a command that mends it. */
#include "report/compare.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"

enum { MARGIN = 2 }; /* dB */

/* By default, tare may well choose to clip so small a share of the values again. */
static const double RARE_CLIPPING = 0.02;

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

    TareType usual = report->comparison.activation_type;
    if (usual == TARE_INT16) text_add(out, " --scheme 16x8");
    if (usual == TARE_FLOAT32) text_add(out, " --scheme dynamic");

    /* The application stays as it is. Unlike --io, these two leave float layers allowed. */
    TareType input = report->comparison.input_type, output = report->comparison.output_type;
    if (keeps_types && type_is_code(input))
        text_add(out, " --input-type %s", tare_type_name(input));
    if (keeps_types && type_is_code(output))
        text_add(out, " --output-type %s", tare_type_name(output));
}

static void add_target(Text *out, const Adviser *adviser) {
    const Target *target = adviser->report->comparison.provenance.target;
    if (target && target != &litert_target) text_add(out, " --target %s", target->name);
}

static void explain_channels(Text *out, const LayerFinding *finding) {
    const LayerError *layer = finding->uneven_input ? finding->uneven_input : finding->layer;
    text_add(out,
             "Its %s%zu channels share the range [%.3g, %.3g], and those that the output "
             "depends on fill only %s of it.",
             finding->uneven_input ? "input's " : "", layer->channels, layer->low, layer->high,
             percent_text(1 / finding->factor).text);
    if (finding->uneven_input) text_add(out, " The small weights of the others round coarsely.");
}

static void explain(Text *out, const LayerFinding *finding) {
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
    case CAUSE_UNEVEN_CHANNELS: explain_channels(out, finding); break;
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
            text_add(out, "The error arises inside the operator, or in ones just before it that "
                          "the float model lacks; `tare check` finds those that break a rule.");
        break;
    }
}

static const char *default_remedy(const LayerFinding *finding) {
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

/* Asks the gate for an SQNR at which the finding cannot stand, and lets it pick the operators. */
static const char *prescribe_bits(Text *command, const Adviser *adviser,
                                  const LayerFinding *finding) {
    const Target *target = adviser->report->comparison.provenance.target;
    bool is_stuck = target && !target->float_operators &&
                    !target_has(target, &(Operator){.code = OP_CONV_2D}, TARE_INT16);
    bool is_input = finding->layer->is_input;
    add_base_command(command, adviser, !is_input);
    if (!is_stuck) add_target(command, adviser);
    double wanted = CLAMP(finding->layer->mended_sqnr - MARGIN, ROUNDING_SQNR + MARGIN, FLAW_SQNR);
    text_add(command, " --min-sqnr %.0f", wanted);
    if (is_stuck)
        return "It needs more than the 8 bits that its target has. Run it on a CPU, or train with "
               "quantization.";
    return is_input
               ? "Take the input as float, and let tare give more bits to the fewest operators."
               : "Let tare give more bits to the fewest operators.";
}

static const char *prescribe(Text *command, const Adviser *adviser, const LayerFinding *finding) {
    const Comparison *comparison = &adviser->report->comparison;
    Cause cause = finding->cause;
    bool is_thorough = comparison->provenance.is_thorough;
    bool is_input = (finding->uneven_input ? finding->uneven_input : finding->layer)->is_input;
    bool needs_float_edge = cause == CAUSE_SHARED_SCALE
                                ? finding->joins_output
                                : is_input && cause == CAUSE_UNEVEN_CHANNELS;
    bool has_integer_edge =
        type_is_code(is_input ? comparison->input_type : comparison->output_type);
    bool by_default = needs_float_edge
                          ? has_integer_edge || !is_thorough
                          : finding->faults_samples || (!is_thorough && cause != CAUSE_ROUNDING &&
                                                        cause != CAUSE_SHARED_SCALE);
    if (!by_default) return prescribe_bits(command, adviser, finding);

    bool splits = needs_float_edge && has_integer_edge && !is_input;
    add_base_command(command, adviser, splits || !needs_float_edge);
    add_target(command, adviser);
    if (splits) {
        text_add(command, " --split-outputs");
        return "Give each part an output of its own, or take the joined one as float.";
    }
    if (is_thorough && cause == CAUSE_CLIPPING && finding->layer->saturated < RARE_CLIPPING) {
        text_add(command, " --keep-outliers");
        return "Calibrate on samples like these, and cover even the loudest.";
    }
    if (!needs_float_edge) return default_remedy(finding);
    if (!is_input) return "Quantize again; tare joins the parts after they are dequantized.";
    if (comparison->provenance.target) text_add(command, " --input-type float");
    return "Take the input as float; tare then levels its features first.";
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
