#include "api/model.h"

#include "base/file.h"
#include "tflite/tflite.h"

static bool adopt(Arena *arena, Bytes file, const char *path, TareModel **result) {
    TareModel *model;
    if (!ALLOCATE(arena, model, 1)) {
        arena_free(arena);
        return false;
    }
    *model = (TareModel){.arena = *arena, .references = 1, .path = path, .file = file};
    *arena = (Arena){0};
    Model *read;
    if (!tflite_read(&model->arena, file, &read)) {
        if (path) prefix_error("%s", path);
        tare_model_free(model);
        return false;
    }
    model->model = read;
    *result = model;
    return true;
}

bool model_adopt(Arena *arena, Bytes file, TareModel **model) {
    return adopt(arena, file, NULL, model);
}

static void release(void *model) {
    tare_model_free(model);
}

bool model_retain(Arena *arena, const TareModel *model) {
    TareModel *shared = (TareModel *)model;
    shared->references++;
    return arena_defer(arena, release, shared);
}

bool model_guard_source(const TareModel *model, const char *path) {
    REQUIRE(!model->path || !file_is_same(model->path, path),
            "%s is the input model; choose another path for the output", path);
    return true;
}

TareStatus tare_model_load(const char *path, TareModel **model) {
    SCOPED_ARENA(arena);
    Bytes file;
    const char *kept_path = arena_format(&arena, "%s", path);
    return status_of(kept_path && file_read(&arena, path, &file) &&
                     adopt(&arena, file, kept_path, model));
}

TareStatus tare_model_from_bytes(const void *bytes, size_t size, TareModel **model) {
    SCOPED_ARENA(arena);
    Bytes file = {arena_copy(&arena, bytes, size, 1), size};
    return status_of(file.data && model_adopt(&arena, file, model));
}

const void *tare_model_bytes(const TareModel *model, size_t *size) {
    *size = model->file.size;
    return model->file.data;
}

TareStatus tare_model_save(const TareModel *model, const char *path) {
    return status_of(file_write(path, model->file));
}

void tare_model_free(TareModel *model) {
    if (model && --model->references == 0) arena_free(&model->arena);
}
