#include "ap_frames.h"

typedef struct {
  int32_t wait, repeats_first;
} frame_clock;

/* Samples `first` up to `first + count` of a lane. `to` may be `kept`. */
static void take(int16_t *to, const int16_t *kept, int32_t kept_count, const int16_t *in, int32_t first,
                 int32_t count) {
  const int32_t left = kept_count - first;
  const int32_t old = left < 0 ? 0 : left < count ? left : count;
  if (old) ap_copy_bytes(to, kept + first, (size_t)old * sizeof *to);
  if (old < count) ap_copy_bytes(to + old, in + (old - left), (size_t)(count - old) * sizeof *to);
}

int ap_frames(const ap_call *call) {
  const ap_frames_params *p = call->params;
  const int16_t *in = ap_row(call, 0, 0);
  int16_t *out = ap_row(call, 1, 0), *kept = ap_row(call, p->has_clock ? 3 : 2, 0);
  frame_clock idle = {0, 0}, *clock = p->has_clock ? ap_row(call, 4, 0) : &idle;
  const int32_t samples = p->frames * p->step;
  int32_t wait = 0;
  uint8_t is_valid = 1;
  for (int32_t lane = 0; lane < p->lanes; lane++, in += samples, kept += p->kept) {
    for (int32_t at = 0; clock->repeats_first && at < p->kept; at += samples) {
      ap_copy_bytes(kept + at, in, (size_t)samples * sizeof *in);
    }
    wait = clock->wait;
    for (int32_t frame = 0; frame < p->frames; frame++, out += p->size) {
      if (wait) {
        ap_fill_bytes(out, 0, (size_t)p->size * sizeof *out);
        is_valid = 0;
        wait--;
      } else {
        take(out, kept, p->kept, in, frame * p->step, p->size);
        wait = p->later_wait;
      }
    }
    take(kept, kept, p->kept, in, samples, p->kept);
  }
  clock->wait = wait;
  clock->repeats_first = 0;
  if (p->has_clock) *(uint8_t *)ap_row(call, 2, 0) = is_valid;
  return 0;
}
