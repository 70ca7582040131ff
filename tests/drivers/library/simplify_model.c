/* simplify_model IN OUT TARGET writes the float model that the quantizer would start from. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "check/target.h"
#include "quantize/simplify/simplify.h"
#include "tflite/tflite.h"

static bool simplify(char **arguments) {
    SCOPED_ARENA(arena);
    SimplifyOptions options = {0};
    for (TareTarget target = 0; target < TARE_TARGET_COUNT; target++)
        if (!strcmp(target_profile(target)->name, arguments[2]))
            options.target = target_profile(target);
    REQUIRE(options.target, "there is no target %s", arguments[2]);
    options.without_float = options.target != &litert_target;
    Bytes file;
    Model *model;
    TRY(file_read(&arena, arguments[0], &file) && tflite_read(&arena, file, &model));
    TRY(simplify_model(model, &options) && tflite_write(&arena, model, &file));
    return file_write(arguments[1], file);
}

int main(int count, char **arguments) {
    if (count == 4 ? simplify(arguments + 1) : FAIL(TARE_INVALID, "expected three arguments"))
        return 0;
    (void)fprintf(stderr, "%s\n", tare_error_message());
    return 2;
}
