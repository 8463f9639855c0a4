#include "ap_depthwise_dsp_lines.h"

#include "ap_dsp_steps.h"

enum { STARTS_INSIDE = 1, HAS_PADDED_LINE = 2 };

/* The assembly copies this to its frame. */
typedef struct {
  const void *stream;
  int8_t *out, *inner_end;
  const void *stream_end;
  int32_t second, third; /* from the first input line */
  int32_t flags;
  uint32_t zeros;                /* the input's zero point in each half */
  uint32_t padded, third_padded; /* all ones in each half that is for a line of padding */
  int32_t output_zero, out_step, after;
  int32_t in_rewind, out_rewind, channel_step; /* from the end of one channel's line to the next channel's */
} line;

#define AP_STREAM 0
#define AP_OUT 4
#define AP_INNER_END 8
#define AP_STREAM_END 12
#define AP_SECOND 16
#define AP_THIRD 20
#define AP_FLAGS 24
#define AP_ZEROS 28
#define AP_PADDED 32
#define AP_THIRD_PADDED 36
#define AP_ZERO 40
#define AP_OUT_STEP 44
#define AP_AFTER 48
#define AP_IN_REWIND 52
#define AP_OUT_REWIND 56
#define AP_CHANNEL_STEP 60
#define AP_MULTIPLIER 64
#define AP_DIVISOR 68
#define AP_BIAS 72
#define AP_FIRST_SUMS 76 /* where a line's first run, which may be short, enters each unrolled half */
#define AP_FIRST_OUTPUTS 80
#define AP_OUTPUTS 84 /* where this run enters the second */
#define AP_SUMS 88
#define AP_FRAME_BYTES (AP_SUMS + 4 * 12)

/* r3 walks the first input line, and r4 and r5 lead to the others. A position's inputs go to both halves of r0, and to
 * r2. Its weights are in r9, r10 or r11, and a half of r12 or lr. r6 is the bias; r7 and r8 are unfinished sums. */
#define AP_NEXT_INPUTS                                              \
  "ldrsb r0, [r3]\n ldrsb r1, [r3, r4]\n ldrsb r2, [r3, r5]\n"      \
  "uxtah r3, r3, lr, ror #16\n"                                     \
  "pkhbt r0, r0, r1, lsl #16\n"
#define AP_BEGIN "smlad r7, r0, r9, r6\n smlabb r7, r2, r12, r7\n"
#define AP_GO_ON "smlad r8, r0, r10, r7\n smlabt r8, r2, r12, r8\n"
#define AP_END "smlad r1, r0, r11, r8\n smlabb r1, r2, lr, r1\n"
#define AP_SUM_SLOT "[sp, #" AP_TEXT(AP_SUMS) " + 4 * \\index]"
#define AP_KEEP "str r1, " AP_SUM_SLOT "\n"

/* The sum in r1 goes to r6. The multiplier is in r0, the divisor in r2, the zero point in r4 and the step in r5. */
#define AP_SCALES                                                            \
  "ldr r0, " AP_SLOT(AP_MULTIPLIER) "\n ldr r2, " AP_SLOT(AP_DIVISOR) "\n"   \
  "ldr r4, " AP_SLOT(AP_ZERO) "\n"
#define AP_OUTPUT(ROUND) AP_SCALE("r1", "r0") ROUND AP_DIVIDE("r1", "r2", "r4") AP_SATURATE("r1") "strb r1, [r6]\n"
#define AP_INPUT_LINES "ldr r4, " AP_SLOT(AP_SECOND) "\n ldr r5, " AP_SLOT(AP_THIRD) "\n"

/* A line of padding is read from another line, with its weights moved into the bias. */
#define AP_DROP(weights) "and r2, " weights ", r1\n smlad r6, r2, r0, r6\n bic " weights ", " weights ", r1\n"

/* Registers do not suffice for weights and scales at once, so each run of outputs has its sums made first.
 * START follows a line's first position, and LAST comes before a last one that is padding. */
#define AP_LINES(INDICES, START, SUM, SUM_BYTES, LAST, ROUND, OUTPUT_BYTES, RUN)                   \
  "push {r4-r11, lr}\n"                                                                            \
  "sub sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                                                         \
  "mov r12, sp\n"                                                                                  \
  ".rept 2\n ldm r0!, {r4-r11}\n stm r12!, {r4-r11}\n .endr\n"                                     \
  "mov r3, r1\n"                                                                                   \
  AP_ENTRY_AT("r4", "4f", "r2", SUM_BYTES) AP_ENTRY_AT("r5", "6f", "r2", OUTPUT_BYTES)             \
  "strd r4, r5, " AP_SLOT(AP_FIRST_SUMS) "\n"                                                      \
  "ldr r0, " AP_SLOT(AP_STREAM) "\n"                                                               \
  "1:\n" /* each channel */                                                                        \
  "ldm r0!, {r1, r2, r6, r9-r12, lr}\n"                                                            \
  "str r0, " AP_SLOT(AP_STREAM) "\n"                                                               \
  "str r1, " AP_SLOT(AP_MULTIPLIER) "\n str r2, " AP_SLOT(AP_DIVISOR) "\n"                         \
  AP_INPUT_LINES                                                                                   \
  "ldr r7, " AP_SLOT(AP_FLAGS) "\n ldr r8, " AP_SLOT(AP_FIRST_OUTPUTS) "\n"                        \
  "ldr r0, " AP_SLOT(AP_ZEROS) "\n"                                                                \
  "lsls r7, r7, #31\n"                                                                             \
  "bcs 9f\n"                                                                                       \
  "2:\n"                                                                                           \
  "str r6, " AP_SLOT(AP_BIAS) "\n str r8, " AP_SLOT(AP_OUTPUTS) "\n"                               \
  "mov r2, r0\n"                                                                                   \
  "bpl 3f\n"                                                                                       \
  AP_NEXT_INPUTS                                                                                   \
  "3:\n" AP_BEGIN START                                                                            \
  AP_JUMP(AP_SLOT(AP_FIRST_SUMS), "r0")                                                            \
  "10:\n" /* each further run */                                                                   \
  "str r6, " AP_SLOT(AP_OUT) "\n"                                                                  \
  "adr.w r0, 6f + 1\n str r0, " AP_SLOT(AP_OUTPUTS) "\n"                                           \
  AP_INPUT_LINES "ldr r6, " AP_SLOT(AP_BIAS) "\n"                                                  \
  "4:\n .irp index, " INDICES "\n" SUM ".endr\n"                                                   \
  "5:\n" AP_ASSERT_BYTES("4b", "5b", RUN " * " SUM_BYTES)                                          \
  AP_SCALES "ldr r5, " AP_SLOT(AP_OUT_STEP) "\n ldr r6, " AP_SLOT(AP_OUT) "\n"                     \
  AP_JUMP(AP_SLOT(AP_OUTPUTS), "r1")                                                               \
  "6:\n .irp index, " INDICES "\n ldr r1, " AP_SUM_SLOT "\n" AP_OUTPUT(ROUND) "add r6, r5\n .endr\n" \
  "7:\n" AP_ASSERT_BYTES("6b", "7b", RUN " * " OUTPUT_BYTES)                                       \
  "ldr r1, " AP_SLOT(AP_INNER_END) "\n ldr r5, " AP_SLOT(AP_AFTER) "\n"                            \
  "cmp r6, r1\n"                                                                                   \
  "bne 10b\n"                                                                                      \
  "cbz r5, 8f\n"                                                                                   \
  LAST AP_OUTPUT(ROUND)                                                                            \
  "8:\n"                                                                                           \
  "ldr r1, " AP_SLOT(AP_IN_REWIND) "\n ldr r2, " AP_SLOT(AP_OUT_REWIND) "\n"                       \
  "ldr r4, " AP_SLOT(AP_CHANNEL_STEP) "\n"                                                         \
  "ldr r0, " AP_SLOT(AP_STREAM) "\n ldr r5, " AP_SLOT(AP_STREAM_END) "\n"                          \
  "add r3, r1\n add r2, r6\n add r4, r6\n"                                                         \
  "str r2, " AP_SLOT(AP_OUT) "\n str r4, " AP_SLOT(AP_INNER_END) "\n"                              \
  "cmp r0, r5\n"                                                                                   \
  "bne 1b\n"                                                                                       \
  "add sp, #" AP_TEXT(AP_FRAME_BYTES) "\n"                                                         \
  "pop {r4-r11, pc}\n"                                                                             \
  "9:\n"                                                                                           \
  "ldr r1, " AP_SLOT(AP_PADDED) "\n" AP_DROP("r9") AP_DROP("r10") AP_DROP("r11")                   \
  "ldr r1, " AP_SLOT(AP_THIRD_PADDED) "\n" AP_DROP("r12") "uxth r1, r1\n" AP_DROP("lr")            \
  "b 2b\n"

#define AP_LAST_PLAIN "ldr r5, " AP_SLOT(AP_ZEROS) "\n smlad r1, r5, r11, r8\n smlabb r1, r5, lr, r1\n"
#define AP_PLAIN(ROUND, OUTPUT_BYTES)                                                   \
  AP_LINES("0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11", AP_NEXT_INPUTS AP_GO_ON AP_BEGIN,    \
           AP_NEXT_INPUTS AP_END AP_KEEP AP_GO_ON AP_BEGIN, "42", AP_LAST_PLAIN, ROUND, OUTPUT_BYTES, "12")
#define AP_STRIDED(ROUND, OUTPUT_BYTES)                                                                     \
  AP_LINES("0, 1, 2, 3, 4, 5, 6, 7", "", AP_NEXT_INPUTS AP_GO_ON AP_NEXT_INPUTS AP_END AP_KEEP AP_BEGIN, "58", \
           AP_INPUT_LINES AP_NEXT_INPUTS AP_GO_ON AP_LAST_PLAIN AP_SCALES, ROUND, OUTPUT_BYTES, "8")

/* `skipped` outputs are missing from the first run. */
typedef void channels(const line *job, const int8_t *in, int32_t skipped);
#define AP_ARGUMENTS const line *job, const int8_t *in, int32_t skipped
AP_ASSEMBLY(ap_dsp_lines, (AP_ARGUMENTS), AP_PLAIN("", "18"))
AP_ASSEMBLY(ap_dsp_signed_lines, (AP_ARGUMENTS), AP_PLAIN(AP_AWAY("r1"), "22"))
AP_ASSEMBLY(ap_dsp_strided_lines, (AP_ARGUMENTS), AP_STRIDED("", "18"))
AP_ASSEMBLY(ap_dsp_signed_strided_lines, (AP_ARGUMENTS), AP_STRIDED(AP_AWAY("r1"), "22"))

/* Every channel of a line, from input lines that are NULL where they are padding. The middle one never is. */
static inline void convolve(const ap_call *call, line *job, const int8_t *const *ins, int8_t *out, int32_t skipped,
                            channels *each_channel) {
  const ap_depthwise_lines_params *p = call->params;
  const int8_t *const first = ins[0] ? ins[0] : ins[1];
  job->second = (int32_t)((uintptr_t)ins[1] - (uintptr_t)first);
  job->third = ins[2] ? (int32_t)((uintptr_t)ins[2] - (uintptr_t)first) : 0;
  job->padded = ins[0] ? 0 : 0xFFFFu, job->third_padded = ins[2] ? 0 : 0xFFFFFFFFu;
  job->flags = (p->before ? 0 : STARTS_INSIDE) | (ins[0] && ins[2] ? 0 : HAS_PADDED_LINE);
  job->stream_end = ap_data(call, p->conv.weights);
  for (int32_t repeat = 0; repeat < job->channel_step; repeat++) {
    job->stream = job->stream_end, job->stream_end = (const uint8_t *)job->stream + 32 * p->conv.groups;
    job->out = out + repeat, job->inner_end = job->out + p->inner * job->out_step;
    each_channel(job, first, skipped);
  }
}

/* A channel's outputs may replace that channel's inputs, but no other's. So an input row that the output row overlaps,
 * which it may only from below and if they are of one size, is first moved right under it. */
static inline void align(const int8_t **rows, int8_t *out, int32_t row_bytes) {
  for (int y = 0; y < 3; y++) {
    if ((uintptr_t)rows[y] - (uintptr_t)out - 1 >= (uint32_t)row_bytes - 1) continue;
    const int8_t *from = rows[y], *const end = from + row_bytes;
    int8_t *to = out;
    for (; end - from >= 16; from += 16, to += 16) {
      const ap_quad *const source = (const ap_quad *)from;
      const uint32_t a = source[0], b = source[1], c = source[2], d = source[3];
      ap_quad *const target = (ap_quad *)to;
      target[0] = a, target[1] = b, target[2] = c, target[3] = d;
    }
    for (volatile int8_t *rest = to; from != end;) *rest++ = *from++;
    rows[y] = out;
  }
}

AP_HOT AP_APART int by_lines(const ap_call *call, channels *each_channel, int32_t run) {
  const ap_depthwise_lines_params *p = call->params;
  const ap_window *w = &p->conv.window;
  const int32_t row_bytes = w->out_width * p->conv.out_channels, skipped = run - 1 - (p->inner - 1) % run;
  const int8_t *ins[3];
  line job;
  job.zeros = (uint16_t)p->input_zero * 0x10001u, job.output_zero = p->conv.output_zero, job.after = p->after;
  job.out_step = p->by_columns ? row_bytes : p->conv.out_channels;
  job.channel_step = p->conv.out_channels / p->conv.groups;
  job.in_rewind = 1 - p->in_bytes, job.out_rewind = job.channel_step - p->inner * job.out_step;
  for (int32_t unit = call->first; unit < call->end; unit++) {
    int8_t *const out = ap_row(call, 1, unit);
    if (p->by_columns) {
      const int8_t *const in = ap_row(call, 0, unit);
      for (int32_t column = 0; column < w->out_width; column++) {
        for (int32_t tap = 0, x = column * w->stride_x - w->pad_x; tap < 3; tap++, x++) {
          ins[tap] = (uint32_t)x < (uint32_t)w->width ? in + x * w->channels : NULL;
        }
        convolve(call, &job, ins, out + column * p->conv.out_channels, skipped, each_channel);
      }
    } else {
      ap_conv_list_rows(call, unit, 0, 3, ins);
      align(ins, out, row_bytes);
      convolve(call, &job, ins, out, skipped, each_channel);
    }
    if (p->settles) ap_dsp_settle(&p->conv, out, out, p->by_columns ? w->out_height * row_bytes : row_bytes);
  }
  return 0;
}

AP_HOT int ap_depthwise_dsp_lines(const ap_call *call) { return by_lines(call, ap_dsp_lines, AP_LINE_RUN); }

AP_HOT int ap_depthwise_dsp_signed_lines(const ap_call *call) {
  return by_lines(call, ap_dsp_signed_lines, AP_LINE_RUN);
}

AP_HOT int ap_depthwise_dsp_strided_lines(const ap_call *call) {
  return by_lines(call, ap_dsp_strided_lines, AP_STRIDED_LINE_RUN);
}

AP_HOT int ap_depthwise_dsp_signed_strided_lines(const ap_call *call) {
  return by_lines(call, ap_dsp_signed_strided_lines, AP_STRIDED_LINE_RUN);
}
