/* Names stay text and tables stay aligned, whatever a model calls its tensors. */
#include "unit.h"

#include "base/numbers.h"
#include "report/report.h"
#include "report/table.h"

#include <math.h>
#include <string.h>

static void assert_name(const char *name, size_t width, const char *expected) {
    SCOPED_TEXT(text);
    text_add_name(&text, name, width);
    assert_string_equal(text_string(&text), expected);
}

TEST(names_are_made_harmless) {
    assert_name("caf\xc3\xa9 \xf0\x9f\x99\x82", SIZE_MAX, "caf\xc3\xa9 \xf0\x9f\x99\x82");
    assert_name("\033[2J\n\x7f", SIZE_MAX, "\\x1b[2J\\x0a\\x7f");
    assert_name("\xc2\x9b", SIZE_MAX, "\\xc2\\x9b");          /* a C1 control */
    assert_name("\xc0\xaf", SIZE_MAX, "\\xc0\\xaf");          /* overlong */
    assert_name("\xed\xa0\x80", SIZE_MAX, "\\xed\\xa0\\x80"); /* a surrogate */
    assert_name("a\xe2\x82", SIZE_MAX, "a\\xe2\\x82");        /* cut short */
    char buffer[8];
    assert_string_equal(tare_printable("a\n\033\033", buffer, sizeof buffer), "a\n\\x1b");
}

TEST(long_names_keep_what_tells_them_apart) {
    const char *fused = "net/block_12/project/Relu6;net/block_12/project/BiasAdd";
    assert_name(fused, 60, fused);
    assert_name(fused, 30, "net/block_12/project/Relu6;*");
    assert_name(fused, 20, "*/project/Relu6;*");
    assert_name("abcdefghijklmnop", 8, "*jklmnop");
    assert_name("入力入力入力", 6, "*入力");
}

TEST(markup_and_formulas_stay_text) {
    SCOPED_TEXT(text);
    text_add_html(&text, "<a b='&\">");
    text_add_csv(&text, " =1,\"2\"");
    text_add_csv(&text, "a-b");
    assert_string_equal(text_string(&text), "&lt;a b=&#39;&amp;&quot;&gt;"
                                            "\"' =1,\"\"2\"\"\""
                                            "\"a-b\"");
}

TEST(tables_align_and_fit) {
    static const Column columns[] = {{"name", COLUMN_NAME}, {"n", COLUMN_RIGHT}, {"", COLUMN_LEFT}};
    SCOPED_TEXT(text);
    Table table = table_begin(&text, columns, COUNT_OF(columns));
    table_cell(&table, "入力1");
    table_cell(&table, "%d", 100);
    table_cell(&table, "note");
    table_end(&table);
    assert_string_equal(text_string(&text), "name     n\n入力1  100  note\n");

    text_free(&text);
    table = table_begin(&text, columns, 2);
    table_cell(&table, "%0500d", 7);
    table_cell(&table, "%d", 12345);
    table_end(&table);
    assert_int_equal(text.size, 2 * (TEXT_COLUMNS + 1));
    assert_non_null(strstr(text_string(&text), "007  12345\n"));
}

TEST(paragraphs_wrap) {
    SCOPED_TEXT(text);
    SCOPED_TEXT(expected);
    text_add(&text, "fix: ");
    text_add_paragraph(&text, 2, "%090d four %0120d end", 0, 0);
    text_add(&expected, "fix: %090d four\n  %0120d\n  end\n", 0, 0);
    assert_string_equal(text_string(&text), text_string(&expected));
    assert_string_equal(count_text(999600).text, "1 M");
    assert_string_equal(size_text(12).text, "12 B");
}

static json_t *odd_json(const void *result) {
    return json_pack("{so s{so}}", "reals", json_of_floats(result, 3), "inner", "name",
                     json_of_name("a\xff"));
}

TEST(values_read_back_by_path) {
    static const Renderers renderers = {.json = odd_json};
    TareReport *report = report_new(&renderers);
    report->result = (const float[]){0.1F, NAN, -INFINITY};
    double number = 0;
    const char *string = NULL;
    assert_true(tare_report_number(report, "reals", &number) == TARE_OK && number == 3);
    assert_true(tare_report_number(report, "reals/0", &number) == TARE_OK && number == 0.1F);
    assert_true(tare_report_number(report, "reals/1", &number) == TARE_OK && isnan(number));
    assert_true(tare_report_number(report, "reals/2", &number) == TARE_OK && number == -INFINITY);
    assert_int_equal(tare_report_string(report, "inner/name", &string), TARE_OK);
    assert_string_equal(string, "a\\xff");

    assert_int_equal(tare_report_number(report, "inner/name", &number), TARE_INVALID);
    assert_int_equal(tare_report_number(report, "reals/3/x", &number), TARE_INVALID);
    assert_string_equal(tare_error_message(), "the report has no 'reals/3'");
    assert_int_equal(tare_report_render(report, TARE_FORMAT_HTML, &string), TARE_UNSUPPORTED);
    assert_int_equal(tare_report_render(report, TARE_FORMAT_JSON, &string), TARE_OK);
    assert_non_null(strstr(string, "null,\n    -1e308"));
    tare_report_free(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_made_harmless),
        cmocka_unit_test(long_names_keep_what_tells_them_apart),
        cmocka_unit_test(markup_and_formulas_stay_text),
        cmocka_unit_test(tables_align_and_fit),
        cmocka_unit_test(paragraphs_wrap),
        cmocka_unit_test(values_read_back_by_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
