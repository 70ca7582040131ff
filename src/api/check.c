#include "report/check.h"

#include "api/model.h"

static bool check(const TareModel *model, TareTarget target, TareReport *report) {
    Verdict *verdict;
    REQUIRE(target_profile(target), "target %d is none of " TARE_TARGET_NAMES, (int)target);
    TRY(model_retain(&report->arena, model) && ALLOCATE(&report->arena, verdict, 1));
    report->result = verdict;
    verdict->target = target_profile(target);
    TRY(check_model(&report->arena, model->model, verdict->target, &verdict->findings));
    report->passed = verdict->findings.error_count == 0;
    return true;
}

TareStatus tare_check(const TareModel *model, TareTarget target, TareReport **report) {
    TareReport *made = report_new(&check_renderers);
    return report_finish(made, made && check(model, target, made), report);
}
