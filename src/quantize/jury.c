#include "quantize/jury.h"

enum { MOST_OF_A_VERDICT = 32 };

static bool record(Arena *arena, const Subject *subject, const Study *study, SampleList samples,
                   size_t most, Baseline *jury) {
    size_t count = MIN(samples.count, MIN(most, most_samples_in_memory(subject)));
    *jury = (Baseline){.outputs = &study->outputs};
    return !count || baseline_record(arena, subject->runnable, &study->outputs, NULL, subject->feed,
                                     samples.items, count, subject->job, jury);
}

bool jury_of_usable(Arena *arena, const Subject *subject, const Study *study, size_t most,
                    Baseline *jury) {
    SampleList held = subject->held_out, fitting = subject->fitting;
    size_t *items, count = MIN(most, MIN(subject->usable.count, held.count + fitting.count));
    TRY(ALLOCATE(arena, items, count));
    for (size_t i = 0; i < count; i++)
        items[i] =
            i < held.count ? held.items[i] : fitting.items[fitting.count + held.count - 1 - i];
    return record(arena, subject, study, (SampleList){items, count}, count, jury);
}

bool jury_of_verdict(Arena *arena, const Subject *subject, const Study *study, Verdict verdict,
                     Baseline *jury, size_t *count) {
    SampleList samples;
    TRY(list_samples(arena, subject, study->verdicts, verdict, &samples));
    *count = samples.count;
    return record(arena, subject, study, samples, MOST_OF_A_VERDICT, jury);
}

bool jury_scores(Arena *arena, const Subject *subject, const Baseline *jury, const Model *model,
                 Score **scores) {
    return ALLOCATE(arena, *scores, jury->outputs->count) &&
           (!jury->count || fidelity_measure(jury, model, subject->job, *scores));
}
