/* Compiled with a library's flags, it holds the name of the `--cpu` whose code those flags can build. */

#if defined(__riscv) && __riscv_xlen == 32
#define CPU "rv32"
#elif !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'
#define CPU "generic"
#elif __ARM_ARCH_ISA_THUMB == 1
#define CPU "cortex-m0plus"
/* Before version 19, Clang avoids unaligned accesses on bare metal unasked, so there it says nothing of the chip. */
#elif !defined(__ARM_FEATURE_UNALIGNED) && !(defined(__clang__) && __clang_major__ < 19)
#define CPU "generic"
#elif !defined(__ARM_FEATURE_DSP)
#define CPU "cortex-m3"
#elif defined(__ARM_FEATURE_MVE)
#define CPU "cortex-m55"
#elif __ARM_ARCH >= 8
#define CPU "cortex-m33"
#elif defined(__ARM_FP) && __ARM_FP & 8 /* of the two cores with this architecture, only one has double precision */
#define CPU "cortex-m7"
#else
#define CPU "cortex-m4"
#endif

extern const char arenaplan_cpu[];
const char arenaplan_cpu[] = "arenaplan-cpu[" CPU "]";
