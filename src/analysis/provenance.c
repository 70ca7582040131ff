#include "analysis/provenance.h"

#include <stdio.h>
#include <string.h>

#include "tare/base.h"

static const char THOROUGH[] = ", at default effort";

bool provenance_write(Model *model, Provenance provenance) {
    model->description =
        arena_format(model->arena, "Quantized by tare %s for %s%s", tare_version(),
                     provenance.target->name, provenance.is_thorough ? THOROUGH : "");
    return model->description;
}

Provenance provenance_of(const Model *model) {
    char name[16];
    if (!model->description ||
        sscanf(model->description, "Quantized by tare %*s for %15[^,]", name) != 1)
        return (Provenance){0};
    for (TareTarget target = 0; target_profile(target); target++)
        if (!strcmp(name, target_profile(target)->name))
            return (Provenance){target_profile(target), strstr(model->description, THOROUGH)};
    return (Provenance){0};
}
