#include "quantize/account.h"

#include "ops/descriptor.h"
#include "quantize/jury.h"
#include "quantize/lower/lower.h"
#include "quantize/precision.h"
#include "quantize/promote.h"

enum { WORST_LAYERS = 5 };

static bool keep_text(Arena *arena, const char *text, const char **copy) {
    return (*copy = arena_format(arena, "%s", text)) != NULL;
}

bool account_for_proof(Arena *arena, const Subject *subject, const Baseline *baseline,
                       const Score *scores, GraphAccount *account) {
    const Outputs *outputs = baseline->outputs;
    account->sample_count = subject->usable.count;
    account->proof_count = baseline->count;
    account->proof_is_held_out =
        baseline->count <= subject->held_out.count && baseline->count < subject->usable.count;
    for (size_t i = 0; i < outputs->count; i++) {
        OutputAccount output = {NULL, outputs->judged[i].is_part, scores[i]};
        TRY(keep_text(arena, outputs->judged[i].name, &output.name));
        TRY(APPEND(arena, account->outputs, account->output_count, output));
    }
    return true;
}

static bool account_for_group(const Subject *subject, const Study *study, const Attempt *attempt,
                              Verdict verdict, GroupAccount *group) {
    SCOPED_ARENA(scratch);
    Score *scores;
    Baseline jury;
    TRY(jury_of_verdict(&scratch, subject, study, verdict, &jury, &group->count));
    TRY(jury_scores(&scratch, subject, &jury, attempt->model, &scores));
    size_t worst = score_worst(&study->outputs, scores);
    group->sqnr = worst < study->outputs.count ? scores[worst].sqnr : NAN;
    return true;
}

static bool list_skipped(Arena *arena, const Subject *subject, const Study *study,
                         GraphAccount *account) {
    for (size_t sample = 0; sample < feed_count(subject->feed); sample++) {
        if (!is_skipped(study->verdicts[sample])) continue;
        SkippedSample skipped = {sample, NULL, study->verdicts[sample] == SAMPLE_OUTLYING};
        TRY(keep_text(arena, feed_name(subject->feed, sample).text, &skipped.name));
        TRY(APPEND(arena, account->skipped, account->skipped_count, skipped));
    }
    return true;
}

static bool add_layer(Arena *arena, const Tensor *tensor, double share, double sqnr,
                      GraphAccount *account) {
    LayerAccount layer = {.share = share, .sqnr = sqnr};
    TRY(keep_text(arena, tensor->name, &layer.name));
    TRY(keep_text(arena, tensor->producer ? operator_name(tensor->producer) : "input",
                  &layer.kind));
    return APPEND(arena, account->worst_layers, account->worst_layer_count, layer);
}

/* Without sensitivities, the best guess is the tensors whose steps are coarsest for their values.
 */
static bool list_coarsest_layers(Arena *arena, const Subject *subject, const Study *study,
                                 const Draft *draft, GraphAccount *account) {
    SCOPED_ARENA(scratch);
    const Graph *graph = subject->runnable;
    double *ratios;
    TRY(ALLOCATE(&scratch, ratios, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Choice *choice = &draft->choices[t];
        const Operator *op = graph->tensors[t]->producer;
        if (!type_is_code(choice->precision) ||
            (op && op_descriptor(op)->traits & TRAIT_MOVES_DATA))
            continue;
        double step = activation_affine(subject->recipe, choice->range, choice->precision).scale;
        if (study->reach.extremes[t].power > 0)
            ratios[t] = step * step / 12 / study->reach.extremes[t].power;
    }
    for (int place = 0; place < WORST_LAYERS; place++) {
        size_t worst = 0;
        for (size_t t = 0; t < graph->tensor_count; t++)
            if (ratios[t] > ratios[worst]) worst = t;
        if (!graph->tensor_count || ratios[worst] == 0) break;
        TRY(add_layer(arena, graph->tensors[worst], NAN, decibels(1, ratios[worst]), account));
        ratios[worst] = 0;
    }
    return true;
}

static bool list_worst_layers(Arena *arena, const Subject *subject, const Study *study,
                              const Draft *draft, GraphAccount *account) {
    SCOPED_ARENA(scratch);
    Suspects suspects;
    if (!study->sensitivities) return list_coarsest_layers(arena, subject, study, draft, account);
    TRY(rank_suspects(&scratch, study, draft, &suspects));
    for (size_t i = 0; i < MIN(suspects.count, WORST_LAYERS); i++)
        TRY(add_layer(arena, subject->runnable->tensors[suspects.items[i].tensor],
                      suspects.items[i].share, NAN, account));
    return true;
}

static const char *departure_reason(const TareRecipe *recipe, const Operator *op, TareType asked,
                                    TareType given) {
    if (op_descriptor(op)->traits & TRAIT_MOVES_DATA &&
        kept_precision(recipe, op) == UNSTATED_TYPE &&
        operator_takes(recipe, op, recipe_activation_type(recipe)))
        return "only moves values";
    if (given != asked) return "promoted";
    return kept_precision(recipe, op) == given ? "kept" : "no integer form";
}

static bool list_departures(Arena *arena, const Subject *subject, const Draft *asked,
                            const Draft *given, GraphAccount *account) {
    for (size_t i = 0; i < subject->graph->operator_count; i++) {
        const Operator *op = subject->graph->operators[i];
        Departure departure = {.precision = draft_precision(given, op)};
        if (!operator_is_real(op) || departure.precision == recipe_activation_type(subject->recipe))
            continue;
        departure.reason =
            departure_reason(subject->recipe, op, draft_precision(asked, op), departure.precision);
        TRY(keep_text(arena, op->outputs.count ? op->outputs.items[0]->name : "", &departure.name));
        TRY(keep_text(arena, operator_name(op), &departure.kind));
        TRY(APPEND(arena, account->departures, account->departure_count, departure));
    }
    return true;
}

bool account_for_attempt(Arena *arena, const Subject *subject, const Study *study,
                         const Draft *asked, const Attempt *attempt, GraphAccount *account) {
    TRY(list_departures(arena, subject, asked, &attempt->draft, account));
    if (!study) return true;
    return account_for_proof(arena, subject, &study->baseline, attempt->scores, account) &&
           list_skipped(arena, subject, study, account) &&
           account_for_group(subject, study, attempt, SAMPLE_OUTLYING, &account->outliers) &&
           account_for_group(subject, study, attempt, SAMPLE_LOUD, &account->loud) &&
           list_worst_layers(arena, subject, study, &attempt->draft, account);
}
