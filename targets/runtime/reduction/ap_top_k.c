#include "ap_top_k.h"

#include "ap_element.h"
#include "ap_float_bits.h"

/* A heap of indices into one line, with the one that ranks last at its root. */
typedef struct {
  int32_t type, index_type;
  const void *in;
  int32_t start; /* of the line */
  void *indices;
  int32_t root;
} heap;

/* An integer that sorts as the value does. */
static inline int32_t key_of(const heap *h, int32_t index) {
  if (h->type != AP_TYPE_FLOAT32) return ap_load(h->type, h->in, h->start + index);
  const int32_t bits = (int32_t)ap_bits_of(((const float *)h->in)[h->start + index]);
  return bits < 0 ? -(bits & INT32_MAX) : bits;
}

static int ranks_after(const heap *h, int32_t one, int32_t other) {
  const int32_t own = key_of(h, one), others = key_of(h, other);
  return own < others || (own == others && one > other);
}

static inline int32_t entry(const heap *h, int32_t at) { return ap_load(h->index_type, h->indices, h->root + at); }

static void put(const heap *h, int32_t at, int32_t index) { ap_store(h->index_type, h->indices, h->root + at, index); }

/* Puts an index at a free place, or as far below it as it belongs. */
static void sift(const heap *h, int32_t at, int32_t index, int32_t size) {
  for (int32_t child; (child = 2 * at + 1) < size; at = child) {
    child += child + 1 < size && ranks_after(h, entry(h, child + 1), entry(h, child));
    if (!ranks_after(h, entry(h, child), index)) break;
    put(h, at, entry(h, child));
  }
  put(h, at, index);
}

static void rank(const heap *h, int32_t depth, int32_t kept) {
  for (int32_t i = kept; i--;) sift(h, i, i, kept);
  for (int32_t i = kept, least = key_of(h, entry(h, 0)); i < depth; i++) {
    if (key_of(h, i) <= least) continue;
    sift(h, 0, i, kept);
    least = key_of(h, entry(h, 0));
  }
  for (int32_t size = kept; --size;) {
    const int32_t last = entry(h, 0);
    sift(h, 0, entry(h, size), size);
    put(h, size, last);
  }
}

int ap_top_k(const ap_call *call) {
  const ap_top_k_params *p = call->params;
  for (int32_t y = call->first; y < call->end; y++) {
    heap h = {p->type, p->index_type, ap_row(call, 0, y), 0, ap_row(call, 2, y), 0};
    void *values = ap_row(call, 1, y);
    for (int32_t line = 0; line < p->lines; line++, h.start += p->depth, h.root += p->kept) {
      rank(&h, p->depth, p->kept);
      for (int32_t i = 0; i < p->kept; i++) {
        const int32_t at = h.start + entry(&h, i);
        if (p->type == AP_TYPE_FLOAT32) {
          ((float *)values)[h.root + i] = ((const float *)h.in)[at];
        } else {
          ap_store(p->type, values, h.root + i, ap_load(p->type, h.in, at));
        }
      }
    }
  }
  return 0;
}
