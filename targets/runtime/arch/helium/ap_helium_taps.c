#include "ap_helium_taps.h"

/* Runs start `at` bytes past the taps, and the second pixel's `pixel_step` bytes further. */
typedef struct {
  int32_t pixel_step;
  const int8_t *const *taps;
  int32_t at;
  int32_t table_step; /* bytes from the tap of one run to that of the next */
  const int8_t *const *end;
} ap_runs_of_taps;

/* The frame. Neighbours are loaded together. */
#define AP_LAST_OUT AP_SLOT(0) /* where the first pixel's last block goes */
#define AP_OUT AP_SLOT(4)      /* of both pixels */
#define AP_LAST_LANES AP_SLOT(12)
#define AP_STEPS AP_SLOT(16) /* and `pixel_step` */
#define AP_TAPS AP_SLOT(24)
#define AP_TABLE_STEP AP_SLOT(28) /* and `end` */

/* One pixel, or two if `second` is not NULL. r1 walks the taps and r3 holds `at`. */
AP_ASSEMBLY(ap_helium_runs, (const ap_helium_layer *layer, const ap_runs_of_taps *runs, int8_t *first, int8_t *second),
  AP_ENTER_LAYER
  "vctp.8 r5\n"
  "mov r5, r4\n"
  "add r0, r8, r2\n"
  "ldm r1, {r8, r9, r11, r12, lr}\n"
  "push {r0, r2, r3, r6-r9, r12, lr}\n"
  "cmp r3, #0\n"
  "mov r1, r9\n"
  "mov r3, r11\n"
  "bne 2f\n"

  "mov r11, r2\n"
  "mov r10, lr\n"
  "mov r8, #1\n"
  "b 4f\n"
  "1: vstrb.32 q0, [r6], #4\n"
  "mov r11, r6\n"
  "ldr r1, " AP_TAPS "\n"
  "4:\n" AP_ONE_BIAS
  "3: ldr r9, [r1]\n"
  "add r1, r12\n"
  "add r9, r3\n" AP_ONE_RUN
  "cmp r1, r10\n"
  "bne 3b\n"
  "ldr r9, " AP_LAST_OUT "\n" AP_ONE_SCALE("r8")
  "mov r6, r11\n"
  "cmp r6, r9\n"
  "bne 1b\n"
  "ldr r0, " AP_LAST_LANES "\n"
  "vctp.32 r0\n"
  "vpst\n vstrbt.32 q0, [r6]\n"
  "b 9f\n"

  "1: vstrb.32 q0, [r4], #4\n"
  "ldr r1, " AP_TAPS "\n"
  "vstrb.32 q1, [r6], #4\n"
  "strd r4, r6, " AP_OUT "\n"
  "2:\n" AP_TWO_BIAS
  "3: ldr r9, [r1]\n"
  "ldrd r7, r11, " AP_STEPS "\n"
  "add r9, r3\n"
  "add r11, r9\n" AP_TWO_RUN
  "ldrd r9, r11, " AP_TABLE_STEP "\n"
  "add r1, r9\n"
  "cmp r1, r11\n"
  "bne 3b\n" AP_TWO_SUMS
  "movs r0, #1\n"
  "ldm sp, {r2, r4, r6}\n" AP_TWO_SCALE("r0")
  "cmp r4, r2\n"
  "bne 1b\n"
  "ldr r0, " AP_LAST_LANES "\n"
  "vctp.32 r0\n"
  "vpstt\n vstrbt.32 q0, [r4]\n vstrbt.32 q1, [r6]\n"

  "9: add sp, #36\n" AP_LEAVE_LAYER)

/* Several pixels have their windows inside the image, so a kernel row is one run if its taps adjoin in whole steps. */
AP_HOT static void multiply(const ap_call *call, const int8_t *const *taps, int8_t *out, int32_t pixels) {
  const ap_conv_params *p = call->params;
  const ap_window *w = &p->window;
  const int32_t groups = p->groups, channels = p->out_channels, count = w->size_y * w->size_x;
  const int32_t joined = pixels > 1 && groups == 1 && w->dilation_x == 1 && w->channels % 16 == 0 ? w->size_x : 1;
  ap_helium_layer layer = ap_helium_layer_of(call, joined * p->run_depth);
  ap_runs_of_taps runs = {w->stride_x * w->channels, taps, 0, joined * (int32_t)sizeof *taps, taps + count};
  if (groups == 1) {
    for (; pixels > 0; pixels -= 2, out += 2 * channels, runs.at += 2 * runs.pixel_step) {
      ap_helium_runs(&layer, &runs, out, pixels > 1 ? out + channels : NULL);
    }
    return;
  }
  layer.out_channels /= groups;
  const int32_t group_bytes = (layer.out_channels + 3) / 4 * (36 + count * ((p->run_depth + 15) / 16) * 64);
  for (int32_t pixel = 0; pixel < pixels; pixel += 2) {
    for (int32_t group = 0; group < groups; group++) {
      int8_t *first = out + pixel * channels + group * layer.out_channels;
      layer.constants = (const uint8_t *)ap_data(call, p->weights) + group * group_bytes;
      runs.at = pixel * runs.pixel_step + group * p->run_depth;
      ap_helium_runs(&layer, &runs, first, pixel + 1 < pixels ? first + channels : NULL);
    }
  }
}

AP_HOT int ap_helium_taps(const ap_call *call) { return ap_conv_by_taps(call, multiply); }
