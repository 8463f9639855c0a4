/* `ap_narrow` with Helium. */
#ifndef AP_NARROWING_LOOP_H
#define AP_NARROWING_LOOP_H

/* A loop over `%[count]` lanes. The start loads `%[narrowing]`; the end takes q0 to `%[out]`. */
#define AP_NARROWING_LOOP_START        \
  "ldm %[narrowing], {r8, r10, r11}\n" \
  "rsb r11, r11, #0\n"                 \
  "vdup.32 q2, r11\n"                  \
  "dlstp.32 lr, %[count]\n"            \
  "1:\n"
#define AP_NARROWING_LOOP_END   \
  "vqrdmulh.s32 q0, q0, r8\n"   \
  "vshr.s32 q1, q0, #31\n"      \
  "vadd.i32 q0, q0, r10\n"      \
  "vadd.i32 q0, q0, q1\n"       \
  "vshl.s32 q0, q0, q2\n"       \
  "vqmovnb.s32 q0, q0\n"        \
  "vqmovnb.s16 q0, q0\n"        \
  "vstrb.32 q0, [%[out]], #4\n" \
  "letp lr, 1b"
#define AP_NARROWING_CLOBBERS "r8", "r10", "r11", "lr", "q0", "q1", "q2", "memory"

#endif
