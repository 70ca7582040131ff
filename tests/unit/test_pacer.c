#include "unit.h"

#include "engine/pacer.h"

/* In percent of the runs in three seconds, which take these times. */
static int percent_shared(Pacer *pacer, double shared, double alone) {
    int runs = 0, count = 0;
    for (double elapsed = 0; !runs || elapsed < 3; runs++) {
        bool shares = pacer_shares(pacer);
        pacer_record(pacer, shares ? shared : alone);
        elapsed += shares ? shared : alone;
        count += shares;
    }
    return 100 * count / runs;
}

TEST(short_runs_follow_the_faster_way_as_it_changes) {
    Pacer pacer = {0};
    assert_int_equal(percent_shared(&pacer, 30e-6, 50e-6), 99);
    assert_in_range(percent_shared(&pacer, 70e-6, 50e-6), 1, 35);
    assert_in_range(percent_shared(&pacer, 70e-6, 50e-6), 1, 5);
    assert_in_range(percent_shared(&pacer, 30e-6, 50e-6), 65, 99);
}

TEST(long_runs_are_never_tried_alone) {
    assert_int_equal(percent_shared(&(Pacer){0}, 5e-3, 9e-3), 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_runs_follow_the_faster_way_as_it_changes),
        cmocka_unit_test(long_runs_are_never_tried_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
