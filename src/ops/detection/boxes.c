#include "ops/detection/boxes.h"

#include "base/numbers.h"

static float area(Box box) {
    return (box.bottom - box.top) * (box.right - box.left);
}

float box_overlap(Box a, Box b) {
    if (area(a) <= 0 || area(b) <= 0) return 0;
    float height = MIN(a.bottom, b.bottom) - MAX(a.top, b.top);
    float width = MIN(a.right, b.right) - MAX(a.left, b.left);
    float shared = MAX(height, 0) * MAX(width, 0);
    return shared / (area(a) + area(b) - shared);
}

size_t suppress_overlaps(const Box *boxes, Ranking ranking, float most_overlap, size_t most,
                         size_t *taken) {
    size_t count = 0;
    while (ranking.count && count < most) {
        size_t next = ranking_take(&ranking), i = 0;
        while (i < count && !(box_overlap(boxes[taken[i]], boxes[next]) > most_overlap))
            i++;
        if (i == count) taken[count++] = next;
    }
    return count;
}
