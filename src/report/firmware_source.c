#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "report/firmware.h"

enum {
    BYTES_A_LINE = 24,
    LINES_A_WRITE = 1 << 13,
    MAX_LINE = BYTES_A_LINE * (sizeof "255," - 1) + 1
};

MethodName registration_method(const Operator *op) {
    static const char *const irregular[][2] = {
        {"BATCH_MATMUL", "AddBatchMatMul"},
        {"CUMSUM", "AddCumSum"},
        {"PADV2", "AddPadV2"},
        {"UNIDIRECTIONAL_SEQUENCE_LSTM", "AddUnidirectionalSequenceLSTM"},
        {"TFLite_Detection_PostProcess", "AddDetectionPostprocess"},
        {"ethos-u", "AddEthosU"},
    };
    MethodName method = {""};
    const char *name = operator_name(op);
    for (size_t i = 0; i < COUNT_OF(irregular); i++)
        if (!strcmp(name, irregular[i][0]))
            (void)snprintf(method.text, sizeof method.text, "%s", irregular[i][1]);
    if (*method.text || op->code == OP_CUSTOM) return method;
    method = (MethodName){"Add"};
    for (size_t i = 0, size = strlen(method.text); name[i]; i++)
        if (name[i] != '_')
            method.text[size++] = (char)(i && isupper(name[i - 1]) ? tolower(name[i]) : name[i]);
    return method;
}

/* In a template, $ is the prefix and @ is the prefix in capitals. */
static void add_template(Text *out, const Firmware *firmware, const char *text) {
    while (*text) {
        size_t plain = strcspn(text, "$@");
        text_add(out, "%.*s", (int)plain, text);
        text += plain;
        if (*text) text_add(out, "%s", *text++ == '$' ? firmware->name : firmware->macro);
    }
}

/* Octal escapes leave no quote, trigraph or end of a comment. */
static void add_literal(Text *out, const char *text) {
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        text_add(out, *at < ' ' || *at > '~' || strchr("\"\\?*", *at) ? "\\%03o" : "%c", *at);
    text_add(out, "\"");
}

static const char *c_type(TareType type) {
    static const char *const names[TARE_TYPE_COUNT] = {
        [TARE_FLOAT32] = "float",   [TARE_FLOAT64] = "double",  [TARE_INT8] = "int8_t",
        [TARE_INT16] = "int16_t",   [TARE_UINT16] = "uint16_t", [TARE_INT32] = "int32_t",
        [TARE_UINT32] = "uint32_t", [TARE_INT64] = "int64_t"};
    return names[type] ? names[type] : "uint8_t";
}

static void add_port(Text *out, const char *prefix, const char *name, const Tensor *tensor) {
    text_add(out, "#define %s_NAME ", prefix);
    add_literal(out, name);
    text_add(out, "\n#define %s_TYPE %s\n#define %s_SHAPE {", prefix, c_type(tensor->type), prefix);
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        text_add(out, "%s%d", axis ? ", " : "", tensor->shape.dims[axis]);
    text_add(out, "%s}\n#define %s_ELEMENTS %zu\n", tensor->shape.rank ? "" : "1", prefix,
             tensor_elements(tensor));
    if (type_is_code(tensor->type) && tensor->quantization.count == 1 &&
        isfinite(tensor_scale(tensor, 0)))
        text_add(out, "#define %s_SCALE %.8ef\n#define %s_ZERO_POINT (%d)\n", prefix,
                 tensor_scale(tensor, 0), prefix, tensor->quantization.zero_points[0]);
}

static void add_ports(Text *out, const Firmware *firmware, const char *side, TensorList list,
                      const char *(*name_of)(const Graph *, size_t)) {
    text_add(out, "#define %s_%s_COUNT %zu\n", firmware->macro, side, list.count);
    for (size_t i = 0; i < list.count; i++) {
        SCOPED_TEXT(prefix);
        text_add(&prefix, "%s_%s_%zu", firmware->macro, side, i);
        out->failed |= prefix.failed;
        add_port(out, text_string(&prefix), name_of(firmware->graph, i), list.items[i]);
    }
    text_add(out, "\n");
}

static void add_registrations(Text *out, const Firmware *firmware) {
    add_template(
        out, firmware,
        "/* Takes a tflite::MicroMutableOpResolver<@_OPERATOR_COUNT>. False on failure. */\n"
        "template <class Resolver> bool $_register(Resolver &resolver) {\n");
    bool any = false;
    for (size_t i = 0; i < firmware->kind_count; i++) {
        MethodName method = registration_method(firmware->kinds[i]);
        if (*method.text) {
            text_add(out, "    if (resolver.%s() != 0) return false;\n", method.text);
            any = true;
            continue;
        }
        text_add(out, "    /* Register your own kernel for ");
        add_literal(out, operator_name(firmware->kinds[i]));
        text_add(out, " with AddCustom. */\n");
    }
    text_add(out, "%s    return true;\n}\n", any ? "" : "    (void)resolver;\n");
}

/* The file includes no header, so that it builds without a C library. */
static const char byte_functions[] =
    "\ninline void $_copy(void *to, const void *from, long size) {\n"
    "    for (long at = 0; at < size; at++)\n"
    "        static_cast<char *>(to)[at] = static_cast<const char *>(from)[at];\n"
    "}\n"
    "\ninline bool $_is_equal(const char *got, const unsigned char *want, long size) {\n"
    "    for (long at = 0; at < size; at++)\n"
    "        if (static_cast<unsigned char>(got[at]) != want[at]) return false;\n"
    "    return true;\n"
    "}\n";

static const char float_comparison[] =
    "\n/* Float kernels round in their own ways, so this allows 0.1% of the largest value. */\n"
    "inline bool $_is_near(const char *got, const unsigned char *want, long size) {\n"
    "    float largest = 0, error = 0;\n"
    "    for (long at = 0; at < size; at += 4) {\n"
    "        float a, b;\n"
    "        $_copy(&a, got + at, 4);\n"
    "        $_copy(&b, want + at, 4);\n"
    "        if ((a != a) != (b != b)) return false;\n"
    "        if (b > largest || -b > largest) largest = b < 0 ? -b : b;\n"
    "        if (a - b > error || b - a > error) error = a < b ? b - a : a - b;\n"
    "    }\n"
    "    return error <= largest / 1000;\n"
    "}\n";

static void add_self_test(Text *out, const Firmware *firmware) {
    const Graph *graph = firmware->graph;
    bool has_floats = false;
    for (size_t i = 0; i < graph->outputs.count; i++)
        has_floats |= graph->outputs.items[i]->type == TARE_FLOAT32;
    add_template(out, firmware, byte_functions);
    if (has_floats) add_template(out, firmware, float_comparison);
    add_template(
        out, firmware,
        "\n/* Takes a tflite::MicroInterpreter after AllocateTensors, and resets its state.\n"
        " * Returns how many tests fail. */\n"
        "template <class Interpreter> int $_self_test(Interpreter &interpreter) {\n"
        "    int failures = 0;\n"
        "    for (int index = 0; index < @_TEST_COUNT; index++) {\n"
        "        const unsigned char *test = $_tests + index * @_TEST_SIZE;\n"
        "        bool passed = interpreter.Reset() == 0;\n");
    size_t at = 0;
    for (size_t i = 0; i < graph->inputs.count; at += tensor_bytes(graph->inputs.items[i++]))
        text_add(out, "        %s_copy(interpreter.input(%zu)->data.raw, test + %zu, %zu);\n",
                 firmware->name, i, at, tensor_bytes(graph->inputs.items[i]));
    text_add(out, "        passed = passed && interpreter.Invoke() == 0;\n");
    for (size_t i = 0; i < graph->outputs.count; at += tensor_bytes(graph->outputs.items[i++])) {
        bool is_float = graph->outputs.items[i]->type == TARE_FLOAT32;
        add_template(out, firmware,
                     is_float ? "        passed = passed && $_is_near"
                              : "        passed = passed && $_is_equal");
        text_add(out, "(interpreter.output(%zu)->data.raw, test + %zu, %zu);\n", i, at,
                 tensor_bytes(graph->outputs.items[i]));
    }
    text_add(out, "        failures += !passed;\n    }\n"
                  "    return interpreter.Reset() == 0 ? failures : failures + 1;\n}\n");
}

static void add_declarations(Text *out, const Firmware *firmware) {
    const char *macro = firmware->macro;
    add_template(out, firmware,
                 "/* A model for TFLite Micro, written by tare export. It is both C and C++.\n"
                 " * Include or compile it once; elsewhere, define @_DECLARATIONS_ONLY first. */\n"
                 "#ifndef @_DECLARED\n#define @_DECLARED\n\n");
    text_add(out, "#define %s_SIZE %zu\n", macro, firmware->model.size);
    text_add(out, "#define %s_OPERATOR_COUNT %zu\n", macro, firmware->kind_count);
    text_add(out, "#define %s_RESOURCE_VARIABLE_COUNT %zu\n\n", macro, firmware->resource_count);
    text_add(out,
             "/* Enough for the reference kernels, at an address that is a multiple of 16. Others, "
             "such\n"
             " * as CMSIS-NN's, need more. arena_used_bytes() gives the true figure. */\n"
             "#define %s_ARENA_SIZE %zu\n\n/* real = SCALE * (code - ZERO_POINT) */\n",
             macro, firmware->arena.total);
    add_ports(out, firmware, "INPUT", firmware->graph->inputs, graph_input_name);
    add_ports(out, firmware, "OUTPUT", firmware->graph->outputs, graph_output_name);
    if (firmware->test_count)
        text_add(out,
                 "/* A test is the bytes of each input, then those of each output. */\n"
                 "#define %s_TEST_COUNT %zu\n#define %s_TEST_SIZE %zu\n\n",
                 macro, firmware->test_count, macro, firmware->tests.size / firmware->test_count);
    add_template(
        out, firmware,
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\nextern const unsigned char $_data[@_SIZE];\n");
    if (firmware->test_count)
        add_template(out, firmware,
                     "extern const unsigned char $_tests[@_TEST_COUNT * @_TEST_SIZE];\n");
    text_add(out, "#ifdef __cplusplus\n}\n\n");
    add_registrations(out, firmware);
    if (firmware->test_count) add_self_test(out, firmware);
    add_template(
        out, firmware,
        "#endif\n#endif\n\n#if !defined(@_DECLARATIONS_ONLY) && !defined(@_DEFINED)\n#define "
        "@_DEFINED\n\n"
        "#ifdef __GNUC__\n__attribute__((aligned(16)))\n#elif defined(__cplusplus)\nalignas(16)\n"
        "#else\n_Alignas(16)\n#endif\nconst unsigned char $_data[@_SIZE] = {\n");
}

/* Writes the text and empties it. */
static bool flush(Text *text, OutputFile *output) {
    bool written = text->failed ? FAIL(TARE_NO_MEMORY, "out of memory")
                                : output_append(output, text->data, text->size);
    text_free(text);
    return written;
}

static bool write_numbers(Bytes bytes, OutputFile *output) {
    SCOPED_ARENA(scratch);
    struct {
        char text[sizeof "255,"];
        uint8_t size;
    } numbers[UINT8_MAX + 1];
    for (int i = 0; i <= UINT8_MAX; i++)
        numbers[i].size = (uint8_t)snprintf(numbers[i].text, sizeof numbers[i].text, "%d,", i);
    char *lines;
    TRY(ALLOCATE(&scratch, lines, LINES_A_WRITE * MAX_LINE));
    for (size_t at = 0; at < bytes.size;) {
        char *end = lines;
        for (size_t line = 0; line < LINES_A_WRITE && at < bytes.size; line++) {
            for (size_t stop = MIN(at + BYTES_A_LINE, bytes.size); at < stop; at++) {
                memcpy(end, numbers[bytes.data[at]].text, sizeof "255," - 1);
                end += numbers[bytes.data[at]].size;
            }
            *end++ = '\n';
        }
        TRY(output_append(output, lines, (size_t)(end - lines)));
    }
    return true;
}

bool write_firmware(const Firmware *firmware, OutputFile *output) {
    SCOPED_TEXT(text);
    add_declarations(&text, firmware);
    TRY(flush(&text, output) && write_numbers(firmware->model, output));
    if (firmware->test_count) {
        add_template(&text, firmware,
                     "};\n\nconst unsigned char $_tests[@_TEST_COUNT * @_TEST_SIZE] = {\n");
        TRY(flush(&text, output) && write_numbers(firmware->tests, output));
    }
    text_add(&text, "};\n#endif\n");
    return flush(&text, output);
}
