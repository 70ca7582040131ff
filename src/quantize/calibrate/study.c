#include "quantize/calibrate/study.h"

#include "quantize/calibrate/methods.h"
#include "quantize/calibrate/priorities.h"
#include "quantize/calibrate/state.h"
#include "quantize/calibrate/visible.h"
#include "quantize/callees.h"

/* A broken sample shows only once it is read. If it was meant for the proof, or was the first,
 * which gives the tensors' power, all starts again. */
static bool measure(Arena *arena, Subject *subject, const Survey *survey, Loudness *loudness,
                    Study *study) {
    for (bool is_done = false; !is_done;) {
        TRY(deal_samples(arena, subject, study->verdicts));
        TRY(baseline_create(arena, subject->runnable, &study->outputs, subject->held_out.count,
                            &study->baseline));
        SurveyNotes notes = {study->verdicts, &study->baseline};
        TRY(measure_extremes(arena, subject, survey, &notes, loudness, &study->reach.extremes));
        is_done = study->verdicts[subject->usable.items[0]] == SAMPLE_USABLE;
        for (size_t i = 0; i < subject->held_out.count; i++)
            is_done &= study->verdicts[subject->held_out.items[i]] == SAMPLE_USABLE;
    }
    TRY(ALLOCATE(arena, study->scores, study->outputs.count));
    return baseline_describe(&study->baseline, study->scores) &&
           drop_skipped_samples(arena, subject, study->verdicts);
}

static bool find_logits(Arena *arena, const Graph *graph, const Study *study, bool **logits) {
    const Outputs *outputs = &study->outputs;
    TRY(ALLOCATE(arena, *logits, graph->tensor_count));
    for (size_t i = 0; i < outputs->tensors.count; i++)
        (*logits)[outputs->tensors.items[i]->index] =
            study->scores[outputs->wholes[i]].kind == KIND_LOGITS;
    return true;
}

static bool find_ranges(Arena *arena, const Subject *subject, const Survey *survey, Study *study) {
    const Graph *graph = subject->runnable;
    bool trims = recipe_runs(subject->recipe, PASS_TRIM), *logits = NULL;
    if (trims) TRY(find_logits(arena, graph, study, &logits));
    TRY(find_visible_ranges(arena, subject, study->reach.extremes, logits, &study->reach.visible));
    TRY(ALLOCATE(arena, study->reach.ranges, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        Range seen = study->reach.extremes[t].range, *visible = &study->reach.visible[t];
        if (tensor->data && tensor->type == TARE_FLOAT32 && !subject->graph->tensors[t]->data)
            subject->kernels->widen_range(tensor->data, tensor_elements(tensor), &seen.low,
                                          &seen.high);
        if (range_is_empty(*visible)) *visible = WHOLE_RANGE;
        if (!trims) *visible = visible_past_masks(seen, *visible);
        study->reach.ranges[t] = range_clamped(seen, *visible);
    }
    return apply_calibration_method(subject, survey, study->reach.ranges);
}

static bool calibrate(Arena *arena, Subject *subject, Study *study) {
    SCOPED_ARENA(scratch);
    Survey *survey;
    TRY(survey_create(&scratch, subject, study->outputs.kept, &survey));
    Loudness *loudness = NULL;
    size_t loud_count = 0;
    if (recipe_runs(subject->recipe, PASS_SATURATE))
        TRY(ALLOCATE(&scratch, loudness, feed_count(subject->feed)));
    TRY(measure(arena, subject, survey, loudness, study) &&
        find_ranges(arena, subject, survey, study));
    if (loudness) TRY(mark_loud_samples(subject, loudness, study->verdicts, &loud_count));
    if (!loud_count) return true;
    TRY(DUPLICATE(arena, study->with_loud, &study->reach, 1));
    return measure(arena, subject, survey, NULL, study) &&
           find_ranges(arena, subject, survey, study);
}

bool study_subject(Arena *arena, Subject *subject, Study *study) {
    const TareRecipe *recipe = subject->recipe;
    *study = (Study){0};
    if (recipe->state_count) TRY(roll_state(arena, subject));
    TRY(ALLOCATE(arena, study->verdicts, feed_count(subject->feed)));
    /* Pixels are bounded, so no decoded image is an outlier. */
    if (!recipe->is_fast && !recipe->keeps_outliers && !feed_decodes_images(subject->feed))
        TRY(screen_samples(subject, study->verdicts));
    TRY(outputs_find(arena, subject->runnable, &study->outputs));
    return calibrate(arena, subject, study) &&
           measure_callees(arena, subject, &study->callee_ranges);
}

bool study_sensitivity(Arena *arena, const Subject *subject, Study *study) {
    Score *weighed;
    return weigh_scores(arena, &study->outputs, study->priorities, study->scores, &weighed) &&
           measure_sensitivity(arena, subject, &study->outputs, weighed, study->reach.extremes,
                               &study->sensitivities);
}

bool study_loss(const Study *study, const Score *scores, double *loss) {
    SCOPED_ARENA(scratch);
    Score *weighed;
    TRY(weigh_scores(&scratch, &study->outputs, study->priorities, scores, &weighed));
    *loss = score_loss(&study->outputs, weighed);
    return true;
}
