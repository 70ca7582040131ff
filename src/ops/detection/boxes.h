/* Overlapping boxes, and keeping the best of each cluster. */
#ifndef OPS_DETECTION_BOXES_H
#define OPS_DETECTION_BOXES_H

#include "ops/detection/ranking.h"

typedef struct {
    float top, left, bottom, right;
} Box;

/* Intersection over union; 0 if either is empty. */
float box_overlap(Box a, Box b);

/* Takes up to `most` boxes from the best down, passing over each that overlaps one already taken by
 * more than `most_overlap`. Returns how many it put in `taken`. */
size_t suppress_overlaps(const Box *boxes, Ranking ranking, float most_overlap, size_t most,
                         size_t *taken);

#endif
