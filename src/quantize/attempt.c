#include "quantize/attempt.h"

#include "graph/edit.h"
#include "ops/descriptor.h"
#include "quantize/callees.h"
#include "quantize/equalize/equalize.h"
#include "quantize/equalize/gates.h"
#include "quantize/fit/fit.h"
#include "quantize/joins.h"
#include "quantize/lattice.h"
#include "quantize/learned.h"
#include "quantize/lower/lower.h"
#include "quantize/masks.h"
#include "quantize/precision.h"
#include "quantize/scale_classes.h"

bool draft_precisions(const Subject *subject, Draft *draft) {
    *draft = (Draft){subject->graph};
    return draft_cover_tensors(draft) && choose_precisions(subject->recipe, draft);
}

static bool pin_ranges(const TareRecipe *recipe, Draft *draft) {
    for (size_t i = 0; i < recipe->range_count; i++) {
        const PinnedRange *pin = &recipe->ranges[i];
        const Tensor *tensor = find_named_tensor(draft->graph, pin->name);
        if (!tensor) continue; /* it is another signature's */
        REQUIRE(is_real_activation(tensor), "--range: \"%s\" is no float activation", pin->name);
        const Operator *op = tensor->producer;
        REQUIRE(!op || op_descriptor(op)->quantization.scales != SCALES_FIXED,
                "--range: the runtimes fix the range of \"%s\", which %s makes", pin->name,
                operator_name(op));
        draft->choices[tensor->index].range = pin->range;
        draft->choices[tensor->index].is_pinned = true;
    }
    return true;
}

bool draft_ranges(const Subject *subject, const Study *study, Draft *draft) {
    const TareRecipe *recipe = subject->recipe;
    for (size_t t = 0; study && t < draft->choice_count; t++) {
        draft->choices[t].range = study->reach.ranges[t];
        draft->choices[t].is_judged = study->outputs.kept[t];
    }
    TRY(pin_learned_ranges(draft) && pin_ranges(recipe, draft));
    for (size_t t = 0; t < draft->choice_count; t++)
        REQUIRE(isfinite(range_span(draft->choices[t].range)) ||
                    !type_is_code(draft->choices[t].precision),
                "\"%s\" is infinite on some samples, which no integer can stand for; bound it with "
                "--range, or keep its operators in float with --keep",
                draft->graph->tensors[t]->name);
    if (!recipe->is_fast) join_outputs_in_float(recipe, draft);
    return !recipe_runs(recipe, PASS_RANGES) || pin_lattice_inputs(subject, study, draft);
}

bool finish_model(Model *model) {
    for (size_t g = 0; g < model->graph_count; g++) {
        Graph *graph = model->graphs[g];
        TRY(graph_prune(graph));
        for (size_t i = 0; i < graph->operator_count; i++)
            graph->operators[i]->version = op_version(graph->operators[i]);
    }
    return true;
}

static bool choose_scales(const Subject *subject, const Study *study, Draft *draft) {
    SCOPED_ARENA(scratch);
    Partition classes;
    if (recipe_runs(subject->recipe, PASS_RANGES)) return equalize(subject, study, draft);
    return find_scale_classes(&scratch, subject->recipe, draft, &classes) &&
           share_ranges(draft, classes);
}

bool make_attempt(Arena *arena, const Subject *subject, const Study *study, const Draft *draft,
                  Attempt *attempt) {
    const TareRecipe *recipe = subject->recipe;
    Draft lowered;
    TRY(arena = attempt->arena = arena_child(arena));
    TRY(draft_clone(arena, draft, &attempt->draft) && spread_precisions(recipe, &attempt->draft));
    TRY(cut_saturating_biases(&attempt->draft));
    TRY(choose_scales(subject, study, &attempt->draft) &&
        expand_wide_hard_swishes(&attempt->draft));
    if (!study) TRY(require_no_gaps(&attempt->draft));
    TRY(draft_clone(arena, &attempt->draft, &lowered) &&
        lower_draft(recipe, subject->job->pool, &lowered));
    if (study) TRY(lower_callees(subject, study, lowered.graph->model));
    TRY(fit_layers(subject, &attempt->draft, lowered.graph));
    attempt->model = lowered.graph->model;
    TRY(finish_model(attempt->model));
    if (!study) return true;
    TRY(ALLOCATE(arena, attempt->scores, study->outputs.count));
    TRY(fidelity_measure(&study->baseline, attempt->model, subject->job, attempt->scores));
    return study_loss(study, attempt->scores, &attempt->loss);
}

bool make_plain_attempt(Arena *arena, const Subject *subject, const Study *study,
                        const Draft *draft, Attempt *attempt) {
    TareRecipe plain_recipe = *subject->recipe;
    Subject plain_subject = *subject;
    plain_recipe.is_fast = true;
    plain_subject.recipe = &plain_recipe;
    return make_attempt(arena, &plain_subject, study, draft, attempt);
}
