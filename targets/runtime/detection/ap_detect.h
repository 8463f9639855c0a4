/* TFLite_Detection_PostProcess. Boxes are visited from the best score down, equal ones in their own order, and one is
 * kept unless it overlaps an earlier one too much. The scratch holds the kept boxes, then the next few candidates. */
#ifndef AP_DETECT_H
#define AP_DETECT_H

#include "ap_runtime.h"

/* An operand of float32, or of bytes that stand for reals, with `width` values for each box. */
typedef struct {
  int32_t type, zero_point;
  float scale;
  int32_t width;
} ap_detect_values;

typedef struct {
  ap_detect_values boxes, scores, anchors;
  int32_t count, classes;
  int32_t by_class;                        /* each class suppresses only its own boxes */
  int32_t classes_per_box, places_per_box; /* how many of the best are given, and how many places they are given */
  int32_t places, most_detections;
  int32_t most_kept, most_ranked;          /* in the scratch */
  float least_score, most_overlap;
  float divisors[4];                       /* of y, x, height and width */
} ap_detect_params;

int ap_detect(const ap_call *call);

#endif
