/* Stands between a model's entry point and the runner, and has every kernel call observed.
 *
 * The emitted file that calls the runner is compiled with the runner's name defined as `check_invoke`. That gives the
 * real runner the same session with another table of kernels, each of which calls the real one and then the driver.
 * `CHECK_KERNELS(each)` applies `each` to at least as many numbers as any model has kernels.
 */
#include "driver.h"
#include "net_rt_config.h"
#include "net_rt_runtime.h"

static const ap_kernel *real_kernels;

static int observed(int kernel, const ap_call *call) {
  const int status = real_kernels[kernel](call);
  const int is_in_subgraph = call->base[AP_ARENA] != call->base[AP_STATE];
  const int is_behind_unpack = call->base[AP_IMAGE] != call->tables;
  if (!status && !is_in_subgraph && !is_behind_unpack) check_observe();
  return status;
}

#define DEFINITION(kernel) \
  static int observed_##kernel(const ap_call *call) { return observed(kernel, call); }
#define ENTRY(kernel) observed_##kernel,

CHECK_KERNELS(DEFINITION)

int check_invoke(const ap_session *session) {
  static const ap_kernel kernels[] = {CHECK_KERNELS(ENTRY)};
  ap_session watched = *session;
  real_kernels = session->kernels;
  watched.kernels = kernels;
  return ap_invoke(&watched);
}
