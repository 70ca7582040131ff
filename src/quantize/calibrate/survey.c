#include "quantize/calibrate/survey.h"

#include "quantize/calibrate/augment.h"
#include "quantize/calibrate/screen.h"

struct Survey {
    const Subject *subject;
    Runner **runners;
};

typedef struct {
    const Survey *survey;
    SampleList samples;
    Visitor *visit;
    void *context;
    const SurveyNotes *notes;
} Round;

typedef struct {
    const Round *round;
    size_t turn;
    int worker;
} Visit;

bool survey_create(Arena *arena, const Subject *subject, const bool *kept, Survey **survey) {
    Plan *plan;
    PlanOptions options = {.mode = PLAN_LAYERED, .kept = kept, .pool = subject->job->pool};
    TRY(ALLOCATE(arena, *survey, 1) && plan_create(arena, subject->runnable, &options, &plan));
    (*survey)->subject = subject;
    return subject_runners(arena, subject, plan, &(*survey)->runners);
}

static void show(const Visit *visit, TensorList tensors, const Runner *runner) {
    for (size_t i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.items[i];
        if (is_real_activation(tensor))
            visit->round->visit(visit->round->context, tensor, runner_tensor(runner, tensor),
                                visit->turn, visit->worker);
    }
}

static bool show_outputs(void *context, const Operator *op, const Runner *runner) {
    const Visit *visit = context;
    if (graph_holds(visit->round->survey->subject->runnable, op)) show(visit, op->outputs, runner);
    return true;
}

static bool inputs_are_finite(const Subject *subject, const Runner *runner) {
    TensorList inputs = subject->runnable->inputs;
    for (size_t i = 0; i < inputs.count; i++) {
        if (!is_real_activation(inputs.items[i])) continue;
        if (!isfinite(input_peak(subject, inputs.items[i], runner_inputs(runner)[i]))) return false;
    }
    return true;
}

static bool run_and_show(Visit *visit, size_t sample, Runner *runner) {
    const Subject *subject = visit->round->survey->subject;
    show(visit, subject->runnable->inputs, runner);
    Observer observer = {.after = show_outputs, .context = visit};
    return runner_run_span(runner, 0, subject->runnable->operator_count, &observer) ||
           FAIL_IN("%s", feed_name(subject->feed, sample).text);
}

static bool survey_sample(void *context, size_t turn, int worker) {
    const Round *round = context;
    const Subject *subject = round->survey->subject;
    Runner *runner = round->survey->runners[worker];
    size_t sample = round->samples.items[turn];
    TRY(subject_load(subject, sample, runner));
    if (!inputs_are_finite(subject, runner)) {
        if (round->notes) round->notes->verdicts[sample] = SAMPLE_BROKEN;
        return true;
    }
    Visit visit = {round, turn, worker};
    TRY(run_and_show(&visit, sample, runner));
    for (size_t slot = 0; round->notes && slot < subject->held_out.count; slot++)
        if (subject->held_out.items[slot] == sample)
            TRY(baseline_keep(round->notes->baseline, slot, runner));
    if (!subject->recipe->augments) return true;
    runner_reset(runner);
    relight_images(subject, turn, runner_inputs(runner));
    return run_and_show(&visit, sample, runner);
}

bool survey_run(const Survey *survey, SampleList samples, Visitor *visit, void *context,
                const SurveyNotes *notes) {
    Round round = {survey, samples, visit, context, notes};
    return job_for(survey->subject->job, "calibrating", samples.count, survey_sample, &round);
}
