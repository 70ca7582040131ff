#include "report/firmware.h"

enum { INDENT = 11 };

static void write_text(Text *out, const void *result) {
    const Firmware *firmware = result;
    text_add(out, "wrote      %s\n", firmware->path);
    text_add(out, "flash      %s in %s_data\n", size_text((double)firmware->model.size).text,
             firmware->name);
    text_add(out, "arena      about %s, of which %s is activations\n",
             size_text((double)firmware->arena.total).text,
             size_text((double)firmware->arena.activations).text);
    SCOPED_TEXT(list);
    for (size_t i = 0; i < firmware->kind_count; i++) {
        text_add(&list, "%s", i ? ", " : "");
        text_add_name(&list, operator_name(firmware->kinds[i]), TEXT_COLUMNS - INDENT - 1);
    }
    out->failed |= list.failed;
    text_add(out, "operators  ");
    text_add_paragraph(out, INDENT, "%s", text_string(&list));
    if (firmware->test_count)
        text_add(out, "self-test  %zu sample%s, %s in %s_tests\n", firmware->test_count,
                 firmware->test_count > 1 ? "s" : "", size_text((double)firmware->tests.size).text,
                 firmware->name);
}

static json_t *kind_json(const void *item) {
    return json_of_name(operator_name(*(const Operator *const *)item));
}

static json_t *build_json(const void *result) {
    const Firmware *firmware = result;
    // clang-format off
    return json_pack("{so ss so so so so so}",
        "path", json_of_name(firmware->path),
        "name", firmware->name,
        "size", json_of_count(firmware->model.size),
        "arena", json_of_count(firmware->arena.total),
        "activations", json_of_count(firmware->arena.activations),
        "operators", JSON_OF_LIST(firmware->kinds, firmware->kind_count, kind_json),
        "tests", json_of_count(firmware->test_count));
    // clang-format on
}

const Renderers firmware_renderers = {.text = write_text, .json = build_json};
